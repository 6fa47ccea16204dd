// Correct programs that check their own results.
#include "case.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thread>

namespace cg = cooperative_groups;

namespace divergent_control_flow {
__host__ __device__ int wander(int seed) {
    int total = 0;
    for (int i = 0; i < seed % 7 + 1; i++) {
        switch ((seed + i) % 6) {
        case 0: continue;
        case 1: total += 3; break;
        case 2: goto inside;
        case 3: return total;
        default: total *= 2;
        }
        while (total % 5) {
            total++;
        inside:
            total += 2 * (total % 2);
        }
    }
    return -total;
}
__global__ void walk(int *out, unsigned *together) {
    int i = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[i] = wander(i);
    together[i] = __activemask();
}
bool run() {
    Buffer<int> out(160);
    Buffer<unsigned> together(160);
    walk<<<2, dim3(10, 8)>>>(out, together);
    for (int i = 0; i < 160; i++)
        if (out.at(i) != wander(i) || together.at(i) != (i % 80 < 64 ? ~0U : 0xffffU))
            return false;
    return true;
}
} // namespace divergent_control_flow
CASE(divergent_control_flow)

namespace lanes_meet_from_different_branches {
__device__ __noinline__ int swap(int value) {
    return __shfl_xor_sync(~0U, value, 1);
}
__global__ void trade(int *out) {
    if (threadIdx.x % 2)
        out[threadIdx.x] = swap(threadIdx.x) + 100;
    else
        out[threadIdx.x] = swap(2 * threadIdx.x);
}
bool run() {
    Buffer<int> out(32);
    trade<<<1, 32>>>(out);
    return out.at(4) == 5 && out.at(5) == 108;
}
} // namespace lanes_meet_from_different_branches
CASE(lanes_meet_from_different_branches)

namespace groups {
__global__ void sum(int *partial, int *out) {
    auto block = cg::this_thread_block();
    auto grid = cg::this_grid();
    int eights = cg::reduce(cg::tiled_partition<8>(block), int(threadIdx.x), cg::plus<int>());
    int all = cg::reduce(cg::tiled_partition<64>(block), eights, cg::plus<int>());
    if (threadIdx.x == 1)
        partial[blockIdx.x] = all + blockIdx.x;
    grid.sync();
    if (threadIdx.x % 3 == 0 && cg::coalesced_threads().thread_rank() == 0)
        atomicAdd(out, partial[(blockIdx.x + 1) % gridDim.x]);
}
bool run() {
    Buffer<int> partial(50), out(1, 0);
    void *arguments[] = {&partial.data, &out.data};
    cudaLaunchCooperativeKernel((void *)sum, 50, 64, arguments);
    return out.at(0) == 2 * (50 * 8 * 2016 + 1225);
}
} // namespace groups
CASE(groups)

namespace half_and_library_maths {
__global__ void compute(float x, float *out) {
    __half2 h = __hfma2(__floats2half2_rn(x, 2), __floats2half2_rn(2, 3), __floats2half2_rn(1, 1));
    out[0] = __low2float(h) + __high2float(h);
    out[1] = __bfloat162float(__hadd(__float2bfloat16(x), __float2bfloat16(256)));
    out[2] = sinf(1e6f * x) + powf(x, 3) + erff(x) + float(exp(double(x)) + tan(1e10 * x));
}
bool run() {
    Buffer<float> out(3);
    compute<<<1, 1>>>(1.5f, out);
    double wanted = sin(1.5e6) + 3.375 + erf(1.5) + exp(1.5) + tan(1.5e10);
    return out.at(0) == 11 && out.at(1) == 258 && fabs(out.at(2) - wanted) < 1e-5;
}
} // namespace half_and_library_maths
CASE(half_and_library_maths)

namespace many_calls_keep_the_callers_locals {
__device__ __noinline__ void add(int *total, int index) {
    volatile int a[2] = {1, 1}, b[2] = {0, 0}, c[2] = {0, 0};
    *total += a[index] + b[index] + c[index];
}
__global__ void repeat(int rounds, int *out) {
    int total = 0;
    for (int i = 0; i < rounds; i++)
        add(&total, i % 2);
    *out = total;
}
bool run() {
    Buffer<int> out(1);
    repeat<<<1, 1>>>(1000000, out);
    return out.at(0) == 1000000;
}
} // namespace many_calls_keep_the_callers_locals
CASE(many_calls_keep_the_callers_locals)

namespace timed_wait {
__global__ void wait(long long cycles, int *out) {
    for (long long start = clock64(); clock64() - start < cycles;)
        __nanosleep(100);
    *out = 1;
}
bool run() {
    Buffer<int> out(1, 0);
    wait<<<1, 1>>>(2000000000, out);
    return out.at(0) == 1;
}
} // namespace timed_wait
CASE(timed_wait)

namespace kinds_of_memory {
__managed__ int total = 5;
__device__ int offset;
__global__ void add(const int *a, const int *b, const int *c, const int *d) {
    total += *a + *b + *c + *d + offset;
}
bool run() {
    static int registered[1] = {1000};
    int *pinned, *managed, *pooled, seven = 7;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMallocHost(&pinned, 4);
    cudaMallocManaged(&managed, 4);
    cudaHostRegister(registered, 4, 0);
    cudaMemcpyToSymbol(offset, &seven, 4);
    *pinned = 10, *managed = 100, total += 1;
    cudaMallocAsync(&pooled, 4, stream);
    cudaMemcpyAsync(pooled, pinned, 4, cudaMemcpyDefault, stream);
    cudaLaunchConfig_t config = {1, 1, 0, stream};
    cudaLaunchKernelEx(&config, add, pinned, managed, pooled, registered);
    cudaFreeAsync(pooled, stream);
    int seen = 0;
    cudaLaunchHostFunc(
        stream, [](void *into) { *(int *)into = total; }, &seen);
    cudaStreamSynchronize(stream);
    cudaFreeHost(pinned), cudaFree(managed), cudaHostUnregister(registered);
    return seen == 1133 && cudaGetLastError() == cudaSuccess;
}
} // namespace kinds_of_memory
CASE(kinds_of_memory)

namespace blocks_of_memory {
bool run() {
    cudaPitchedPtr block;
    char host[2][3][4] = {}, back[2][3][4] = {};
    host[1][2][3] = 9;
    cudaMalloc3D(&block, {4, 3, 2});
    cudaMemset3D(block, 1, {4, 3, 2});
    cudaMemcpy3DParms in = {}, out = {};
    in.srcPtr = {host, 4, 4, 3}, in.srcPos = in.dstPos = {2, 1, 1}, in.dstPtr = block;
    in.extent = {2, 2, 1}, in.kind = cudaMemcpyHostToDevice;
    out.srcPtr = block, out.dstPtr = {back, 4, 4, 3}, out.extent = {4, 3, 2};
    out.kind = cudaMemcpyDeviceToHost;
    cudaMemcpy3D(&in), cudaMemcpy3D(&out), cudaFree(block.ptr);
    return back[1][2][3] == 9 && back[1][1][2] == 0 && back[1][0][3] == 1 && back[0][2][3] == 1;
}
} // namespace blocks_of_memory
CASE(blocks_of_memory)

namespace host_threads {
__global__ void bump(int *cells) {
    cells[blockIdx.x * blockDim.x + threadIdx.x]++;
}
bool run() {
    std::vector<std::thread> threads;
    int results[4] = {};
    for (int &result : results)
        threads.emplace_back([&result] {
            Buffer<int> cells(16384, 0);
            for (int i = 0; i < 10; i++)
                bump<<<64, 256, 0, cudaStreamPerThread>>>(cells);
            result = cells.at(16383);
        });
    for (auto &thread : threads)
        thread.join();
    return results[0] + results[1] + results[2] + results[3] == 40;
}
} // namespace host_threads
CASE(host_threads)

namespace reset_restores_variables {
__device__ int counter = 3;
__global__ void bump() {
    counter++;
}
bool run() {
    int value = 0;
    bump<<<1, 1>>>();
    cudaDeviceReset();
    bump<<<1, 1>>>();
    cudaMemcpyFromSymbol(&value, counter, sizeof value);
    return value == 4;
}
} // namespace reset_restores_variables
CASE(reset_restores_variables)
