// What the optimiser adds to a program, and what -G hides, must not change the verdict.
#include "case.cuh"

#include <cuda/atomic>

namespace unused_member_is_written {
__global__ void attract(float4 *bodies) {
    float4 other = bodies[63 - threadIdx.x]; // expect: race
    float pull = other.x + other.y + (fixed ? other.z : other.w);
    bodies[threadIdx.x].w = pull; // expect: race
}
bool run() {
    Buffer<float4> bodies(64, {1, 1, 1, 1});
    attract<<<1, 64>>>(bodies);
    return bodies.at(0).w == 3;
}
} // namespace unused_member_is_written
CASE(unused_member_is_written)

namespace three_loads_become_four {
__global__ void total(float *out) {
    extern __shared__ float parts[];
    if (threadIdx.x < 2 + fixed)
        parts[threadIdx.x] = 2;
    __syncthreads();
    out[threadIdx.x] = parts[0] + parts[1] + parts[2]; // expect: out-of-bounds
}
bool run() {
    Buffer<float> out(96);
    total<<<1, 96, fixed ? 12 : 8>>>(out);
    return out.at(95) == 6;
}
} // namespace three_loads_become_four
CASE(three_loads_become_four)

namespace right_side_of_and_is_hoisted {
__global__ void check(int reader, int *out) {
    __shared__ int limit;
    if (threadIdx.x == 0)
        limit = out[0];                     // expect: race
    if (threadIdx.x == reader && limit > 0) // expect: race
        out[1] = 7;
    __syncthreads();
    out[2 + threadIdx.x] = limit;
}
bool run() {
    Buffer<int> out(66, 1);
    check<<<1, 64>>>(fixed ? 0 : 40, out);
    return out.at(1) == 7;
}
} // namespace right_side_of_and_is_hoisted
CASE(right_side_of_and_is_hoisted)

namespace left_side_of_and_is_always_read {
__global__ void check(int *out) {
    __shared__ int width, height;
    if (threadIdx.x == 0)
        width = out[0], height = out[1]; // expect: race, also: uninit
    if (fixed)
        __syncthreads();
    if (width > 0 && height > 0) // expect: race
        out[2 + threadIdx.x] = 1;
}
bool run() {
    Buffer<int> out(66, 0);
    check<<<1, 64>>>(out);
    return out.at(2) == 0;
}
} // namespace left_side_of_and_is_always_read
CASE(left_side_of_and_is_always_read)

namespace retries_behind_helpers {
union Word {
    int bits;
    float value;
};
__device__ int peek(const int *flag) {
    return *(const volatile int *)flag;
}
__device__ int swap_if(int *word, int expected, int wanted) {
    return atomicCAS(word, expected, wanted);
}
__global__ void add(int *total) {
    __shared__ int is_open;
    if (threadIdx.x == 0)
        is_open = 0;
    __syncthreads();
    if (threadIdx.x == 32)
        atomicExch(&is_open, 1);
    while (!peek(&is_open))
        continue;
    Word seen, sum;
    seen.bits = *total;
    for (int was;; seen.bits = was) {
        sum.value = seen.value + 1;
        if ((was = swap_if(total, seen.bits, sum.bits)) == seen.bits)
            return;
    }
}
bool run() {
    Buffer<float> total(1, 0);
    add<<<2, 64>>>((int *)total.data);
    return total.at(0) == 128;
}
} // namespace retries_behind_helpers
CASE(retries_behind_helpers)

namespace local_of_another_thread {
__global__ void share(int *out) {
    __shared__ int *published, common;
    int own = 5;
    if (threadIdx.x == 0) {
        common = own;
        published = fixed ? &common : &own;
    }
    __syncthreads();
    out[threadIdx.x] = *published; // expect: use-after-scope
}
bool run() {
    Buffer<int> out(64);
    share<<<1, 64>>>(out);
    return out.at(63) == 5;
}
} // namespace local_of_another_thread
CASE(local_of_another_thread)

namespace written_then_unwritten_again {
__global__ void use(const int *in, int *cells, int *out) {
    __shared__ int tile[32];
    tile[threadIdx.x] = cells[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = tile[31 - threadIdx.x] + cells[31 - threadIdx.x];
    __syncthreads();
    tile[threadIdx.x] = cells[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] += tile[31 - threadIdx.x]; // expect: uninit
    __syncthreads();
    out[threadIdx.x] += cells[31 - threadIdx.x]; // expect: uninit
}
bool run() {
    Buffer<int> in(32), cells(32), out(32);
    cudaMemset(in, 0, fixed ? 128 : 124);
    use<<<1, 32>>>(in, cells, out);
    return out.at(0) == 2;
}
} // namespace written_then_unwritten_again
CASE(written_then_unwritten_again)

namespace atomics_on_the_last_bytes {
__device__ void add_as_frameworks_do(unsigned char *byte) {
    size_t offset = (size_t)byte & 3;
    unsigned *word = (unsigned *)(byte - offset), old = *word, assumed;
    do
        assumed = old, old = atomicCAS(word, assumed, assumed + (1 << 8 * offset));
    while (old != assumed);
}
__global__ void count(unsigned char *first, unsigned char *second, unsigned *out) {
    __shared__ alignas(4) unsigned char bins[5];
    using Counter = cuda::atomic_ref<unsigned char, cuda::thread_scope_device>;
    if (threadIdx.x < 5)
        bins[threadIdx.x] = 0;
    __syncthreads();
    Counter(bins[4]).fetch_add(1, cuda::memory_order_relaxed);
    Counter(first[4]).fetch_add(1, cuda::memory_order_relaxed);
    add_as_frameworks_do(second + 5);
    __syncthreads();
    out[threadIdx.x] = bins[4] + Counter(first[4]).load();
}
__global__ void sum(const unsigned *words, unsigned *out) {
    *out = words[0] + words[!fixed]; // expect: out-of-bounds
}
bool run() {
    Buffer<unsigned char> first(5, 0), second(6, 0);
    Buffer<unsigned> out(40);
    count<<<1, 40>>>(first, second, out);
    sum<<<1, 1>>>((unsigned *)first.data, out);
    return out.at(39) == 80 && second.at(5) == 40;
}
} // namespace atomics_on_the_last_bytes
CASE(atomics_on_the_last_bytes)
