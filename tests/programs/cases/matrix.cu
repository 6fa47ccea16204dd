#include "case.cuh"

#include <mma.h>
using namespace nvcuda::wmma;

typedef fragment<matrix_a, 16, 16, 16, half, row_major> Left;
typedef fragment<matrix_b, 16, 16, 16, half, row_major> Right;
typedef fragment<accumulator, 16, 16, 16, float> Sum;

namespace tile_runs_past_the_end {
// The findings are inside the toolkit's header, so these cases spell the instructions out.
__global__ void last_word(const float *in, int stride, float *out) {
    float c[8];
    // clang-format off
    asm("wmma.load.c.sync.aligned.row.m16n16k16.f32 {%0,%1,%2,%3,%4,%5,%6,%7}, [%8], %9;"
        : "=f"(c[0]), "=f"(c[1]), "=f"(c[2]), "=f"(c[3]), "=f"(c[4]), "=f"(c[5]), "=f"(c[6]), "=f"(c[7])
        : "l"(in), "r"(stride)); // expect: out-of-bounds
    // clang-format on
    out[threadIdx.x] = c[7];
}
bool run() {
    Buffer<float> in(256, 3), out(32);
    last_word<<<1, 32>>>(in, fixed ? 16 : 20, out);
    return out.at(31) == 3;
}
} // namespace tile_runs_past_the_end
CASE(tile_runs_past_the_end)

namespace odd_leading_dimension {
__global__ void fill(int *out, int stride) {
    // clang-format off
    asm("wmma.store.d.sync.aligned.row.m8n8k32.s32 [%0], {%1,%1}, %2;" :: "l"(out), "r"(7), "r"(stride)); // expect: misaligned
    // clang-format on
}
bool run() {
    Buffer<int> out(96);
    fill<<<1, 32>>>(out, fixed ? 12 : 10);
    return out.at(12) == 7;
}
} // namespace odd_leading_dimension
CASE(odd_leading_dimension)

namespace part_of_a_warp {
__global__ void transpose(unsigned *words) {
    unsigned &word = words[threadIdx.x];
    asm("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word)); // expect: warp-mask
}
bool run() {
    Buffer<unsigned> words(32, 0x20001);
    transpose<<<1, fixed ? 32 : 24>>>(words);
    return words.at(4) == 0x20002;
}
} // namespace part_of_a_warp
CASE(part_of_a_warp)

namespace tile_from_another_warp {
__global__ void stage(unsigned *out) {
    __shared__ __align__(16) unsigned tile[32];
    if (threadIdx.x < 32)
        tile[threadIdx.x] = threadIdx.x; // expect: race
    if (fixed)
        __syncthreads();
    // Only eight lanes' addresses count. The writing warp needs no barrier of its own.
    unsigned word, row = __cvta_generic_to_shared(tile + 4 * (threadIdx.x % 32));
    // clang-format off
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(word) : "r"(row) : "memory"); // expect: race
    // clang-format on
    out[threadIdx.x] = word;
}
bool run() {
    Buffer<unsigned> out(64);
    stage<<<1, 64>>>(out);
    return out.at(37) == 5;
}
} // namespace tile_from_another_warp
CASE(tile_from_another_warp)

namespace unwritten_padding {
// Rows 10 to 15 of the left matrix are never written, and reach only those rows of the result.
__global__ void multiply(const half *right, int rows_kept, float *out) {
    __shared__ __align__(32) half padded[256];
    __shared__ __align__(32) float result[256];
    for (int i = threadIdx.x; i < 160; i += 32)
        padded[i] = i / 16;
    Left a;
    Right b;
    Sum sum;
    fill_fragment(sum, 1);
    unsigned *x = (unsigned *)a.x;
    // clang-format off
    asm volatile("wmma.load.a.sync.aligned.row.m16n16k16.f16 {%0,%1,%2,%3,%4,%5,%6,%7}, [%8];"
        : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3]), "=r"(x[4]), "=r"(x[5]), "=r"(x[6]), "=r"(x[7]) : "l"(padded) : "memory"); // expect: uninit
    // clang-format on
    load_matrix_sync(b, right, 16);
    mma_sync(sum, a, b, sum);
    store_matrix_sync(result, sum, 16, mem_col_major);
    for (int i = threadIdx.x; i < 16 * rows_kept; i += 32)
        out[i] = result[i % 16 * 16 + i / 16];
}
bool run() {
    Buffer<half> right(256, 2);
    Buffer<float> out(256);
    multiply<<<1, 32>>>(right, fixed ? 10 : 11, out);
    return out.at(9 * 16 + 5) == 16 * 9 * 2 + 1;
}
} // namespace unwritten_padding
CASE(unwritten_padding)

namespace one_lane_is_late {
__device__ __noinline__ void square(const half *in, float *out) {
    Left a;
    Right b;
    Sum sum;
    fill_fragment(sum, 0);
    load_matrix_sync(a, in, 16);
    load_matrix_sync(b, in, 16);
    mma_sync(sum, a, b, sum);
    store_matrix_sync(out, sum, 16, mem_row_major);
}
__global__ void dawdle(const half *in, float *out) {
    for (volatile int i = 0; i < (threadIdx.x == 5 ? 150000 : 0); i = i + 1)
        continue;
    square(in, out);
}
bool run() {
    Buffer<half> in(256, 2);
    Buffer<float> out(256);
    dawdle<<<1, 32>>>(in, out);
    return out.at(18) == 64;
}
} // namespace one_lane_is_late
CASE(one_lane_is_late)
