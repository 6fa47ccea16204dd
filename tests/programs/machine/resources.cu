// Launches that fail only because of what their machine code needs.
#include "../cases/case.cuh"

namespace too_many_registers {
__global__ void outer(const float *in, float *out, int steps) {
    float sums[100] = {};
    for (int step = 0; step < steps; step++)
#pragma unroll
        for (int i = 0; i < 100; i++)
            sums[i] += in[step + i / 10] * in[step + i % 10];
#pragma unroll
    for (int i = 0; i < 100; i++)
        out[i * 1024 + threadIdx.x] = sums[i];
}
bool run() {
    Buffer<float> in(12, 1), out(100 * 1024);
    int blocks = 0, threads = 1024;
    if (fixed)
        cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, outer);
    outer<<<1, threads>>>(in, out, 2); // expect: api-error
    return threads < 1024 && out.at(0) == 2;
}
} // namespace too_many_registers
CASE(too_many_registers)

namespace recursion_outgrows_the_stack {
__device__ __noinline__ int walk(int depth) {
    return depth ? walk(depth - 1) * 3 % 1009 + depth : 0; // expect: out-of-bounds
}
__global__ void start(int *out) {
    *out = walk(*out);
}
bool run() {
    Buffer<int> out(1, 500);
    if (fixed)
        cudaDeviceSetLimit(cudaLimitStackSize, 32 << 10);
    start<<<1, 1>>>(out);
    return true;
}
} // namespace recursion_outgrows_the_stack
CASE(recursion_outgrows_the_stack)

namespace shared_bytes_are_packed {
__global__ void compare(int *out) {
    __shared__ char first[fixed ? 132 : 129], second[132];
    first[threadIdx.x] = second[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = ((int *)first)[threadIdx.x / 4];
    out[threadIdx.x] += ((int *)second)[threadIdx.x / 4]; // expect: misaligned
}
bool run() {
    Buffer<int> out(4);
    compare<<<1, 4>>>(out);
    return out.at(1) == 0x02020202;
}
} // namespace shared_bytes_are_packed
CASE(shared_bytes_are_packed)
