// Racy and unwritten values are faults only if something uses them.
#include "case.cuh"

#include <cuda/atomic>

namespace clamped_load {
__global__ void negate(int *cells, int n) {
    int held[2];
    for (int k = 0; k < 2; k++)
        held[k] = cells[min(int(threadIdx.x + 64 * k), n - 1)]; // expect: race
    for (int k = 0; k < 2; k++)
        if (threadIdx.x + 64 * k < n)
            cells[threadIdx.x + 64 * k] = -held[k]; // expect: race
        else if (!fixed && threadIdx.x == 63)
            cells[n] = held[k];
}
bool run() {
    Buffer<int> cells(101, 3);
    negate<<<1, 64>>>(cells, 100);
    return cells.at(99) == -3;
}
} // namespace clamped_load
CASE(clamped_load)

// As Triton updates a short row in place: two warps load it, and one stores it.
namespace row_in_every_warp {
__global__ void scale(float *rows, float *kept, int step, int keeper) {
    float *cell = rows + size_t(blockIdx.x) * step + threadIdx.x % 32;
    float value = *cell; // expect: race
    asm("{ .reg .pred p; setp.ge.s32 p, %1, 0; selp.f32 %0, %0, 0f00000000, p; }"
        : "+f"(value)
        : "r"(keeper));
    if (threadIdx.x < 32)
        *cell = 2 * value; // expect: race
    if (threadIdx.x == keeper && blockIdx.x == gridDim.x - 1)
        *kept = value;
}
// The rows lie far apart, so that the replay needs more than 16 MiB of old pages.
bool run() {
    Buffer<float> rows(4200 * 1024), kept(1);
    cudaMemset(rows, 0, rows.size * sizeof(float));
    scale<<<4200, 64>>>(rows, kept, 1024, fixed ? 5 : 37);
    return kept.at(0) == 0;
}
} // namespace row_in_every_warp
CASE(row_in_every_warp)

namespace bytes_in_every_warp {
__global__ void advance(char *counts, int *out, int keeper) {
    char count = counts[threadIdx.x % 32]; // expect: race
    if (threadIdx.x < 32)
        counts[threadIdx.x] = count + 1; // expect: race
    if (threadIdx.x == keeper)
        *out = count;
}
bool run() {
    Buffer<char> counts(32, 3);
    Buffer<int> out(1);
    advance<<<1, 64>>>(counts, out, fixed ? 7 : 39);
    return counts.at(31) == 4 && out.at(0) >= 3;
}
} // namespace bytes_in_every_warp
CASE(bytes_in_every_warp)

// The writer's own warp uses the old value too, but a shuffle puts its reads before the write.
namespace state_in_every_warp {
__global__ void advance(int *state, int *out, int keeper) {
    int value = *state + threadIdx.x; // expect: race
    value += __shfl_xor_sync(~0u, value, 1);
    if (threadIdx.x == keeper)
        *out = value;
    if (threadIdx.x == 0)
        *state = value; // expect: race
}
bool run() {
    Buffer<int> state(1, 3), out(1);
    advance<<<1, 128>>>(state, out, fixed ? 4 : 70);
    return state.at(0) == 7 && out.at(0) >= 15;
}
} // namespace state_in_every_warp
CASE(state_in_every_warp)

// Another warp has read the word first, so the cells need not keep the reader that matters.
namespace hidden_behind_an_idle_warp {
__global__ void advance(int *state, int *out, int keeper) {
    int value = *state; // expect: race
    if (threadIdx.x == keeper)
        *out = value;
    if (threadIdx.x == 96)
        *state = value + 1; // expect: race
}
bool run() {
    Buffer<int> state(1, 3), out(1);
    advance<<<1, 128>>>(state, out, fixed ? 96 : 101);
    return state.at(0) == 4 && out.at(0) >= 3;
}
} // namespace hidden_behind_an_idle_warp
CASE(hidden_behind_an_idle_warp)

namespace left_in_shared_memory {
__global__ void total(int *out, int reader) {
    __shared__ int cells[32];
    cells[threadIdx.x] = 1;
    __syncwarp();
    if (threadIdx.x >= 16)
        cells[threadIdx.x] = cells[0]; // expect: race
    else if (threadIdx.x == 0)
        cells[0] += cells[1]; // expect: race
    __syncwarp();
    if (threadIdx.x == 0)
        *out = cells[reader];
}
bool run() {
    Buffer<int> out(1);
    total<<<1, 32>>>(out, 0);
    total<<<1, 32>>>(out, fixed ? 0 : 20);
    return out.at(0) > 0;
}
} // namespace left_in_shared_memory
CASE(left_in_shared_memory)

// The replay must start from what memory held before the launch.
namespace used_only_until_a_flag_is_cleared {
__global__ void once(int *cells, int *is_wanted) {
    int seen = cells[0]; // expect: race
    if (threadIdx.x == 0)
        cells[0] = seen + 1; // expect: race
    else if (is_wanted[threadIdx.x])
        cells[threadIdx.x] = seen;
    is_wanted[threadIdx.x] = 0;
}
bool run() {
    Buffer<int> cells(64, 0), is_wanted(64, !fixed);
    once<<<1, 64>>>(cells, is_wanted);
    return cells.at(0) == 1 && !is_wanted.at(5);
}
} // namespace used_only_until_a_flag_is_cleared
CASE(used_only_until_a_flag_is_cleared)

namespace through_library_maths {
__global__ void wave(float *out, int n, int kept) {
    __shared__ float tile[64];
    if (threadIdx.x < n)
        tile[threadIdx.x] = 0;
    float sum = 0;
    for (int k = 1; k < n / 20; k++) {
        __syncthreads();
        float x = k * tile[threadIdx.x]; // expect: uninit
        sum += sinf(x) + tanf(x) + powf(x, 2.5f) + erff(x) + float(cos(double(x)));
    }
    if (threadIdx.x < kept)
        out[threadIdx.x] = sum;
}
bool run() {
    Buffer<float> out(64);
    wave<<<1, 64>>>(out, 50, fixed ? 50 : 51);
    return out.at(49) == 1;
}
} // namespace through_library_maths
CASE(through_library_maths)

namespace through_a_branch_that_is_not_taken {
__global__ void count(int *out, int n, int kept) {
    __shared__ int tile[64];
    int counts[4] = {};
    if (threadIdx.x < n)
        tile[threadIdx.x] = 0;
    __syncthreads();
    if (tile[threadIdx.x] > 0) // expect: uninit
        for (int i = 0; i < n; i++)
            counts[i * n % 4] += i;
    if (threadIdx.x < kept)
        out[threadIdx.x] = counts[n % 4];
}
bool run() {
    Buffer<int> out(64);
    count<<<1, 64>>>(out, 50, fixed ? 50 : 51);
    return out.at(49) == 0;
}
} // namespace through_a_branch_that_is_not_taken
CASE(through_a_branch_that_is_not_taken)

namespace byte_beside_an_atomic_byte {
__global__ void visit(unsigned char *bytes) {
    cuda::atomic_ref<unsigned char, cuda::thread_scope_device> visits(bytes[0]);
    if (threadIdx.x == 40)
        bytes[fixed] = 64; // expect: race
    else if (threadIdx.x < 32)
        visits.fetch_add(1, cuda::memory_order_relaxed); // expect: race
}
bool run() {
    Buffer<unsigned char> bytes(4, 0);
    visit<<<1, 64>>>(bytes);
    return bytes.at(0) == 32 && bytes.at(1) == 64;
}
} // namespace byte_beside_an_atomic_byte
CASE(byte_beside_an_atomic_byte)
