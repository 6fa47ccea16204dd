// Dynamic parallelism.
#include "common.cuh"

namespace child_needs_the_whole_block {
__global__ void reverse(const int *from, int *to) {
    to[threadIdx.x] = from[63 - threadIdx.x]; // expect: race
}
__global__ void parent(int *from, int *to) {
    from[blockIdx.x * 64 + threadIdx.x] = threadIdx.x; // expect: race
    if (fixed)
        __syncthreads();
    if (!threadIdx.x)
        reverse<<<1, 64>>>(from + blockIdx.x * 64, to + blockIdx.x * 64);
}
bool run() {
    Buffer<int> from(200 * 64), to(200 * 64);
    parent<<<200, 64>>>(from, to);
    return to.at(0) == 63 && to.at(199 * 64 + 60) == 3;
}
} // namespace child_needs_the_whole_block
CASE(child_needs_the_whole_block)

namespace result_needs_a_tail_launch {
__global__ void compute(int *cells) {
    cells[0] = 21; // expect: race
}
__global__ void finish(int *cells) {
    cells[1] = 2 * cells[0];
}
__global__ void parent(int *cells) {
    if (fixed)
        finish<<<1, 1, 0, cudaStreamTailLaunch>>>(cells);
    compute<<<1, 1, 0, cudaStreamFireAndForget>>>(cells);
    if (!fixed)
        cells[1] = 2 * cells[0]; // expect: race
}
bool run() {
    Buffer<int> cells(2, 0);
    parent<<<1, 1>>>(cells);
    return cells.at(1) == 42;
}
} // namespace result_needs_a_tail_launch
CASE(result_needs_a_tail_launch)

namespace siblings_need_an_event {
__global__ void step(int *cell, int digit) {
    *cell = *cell * 10 + digit; // expect: race
}
__global__ void parent(int *cell) {
    cudaStream_t first, second;
    cudaEvent_t done;
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
    step<<<1, 1, 0, first>>>(cell, 1);
    step<<<1, 1, 0, first>>>(cell, 2);
    cudaEventRecord(done, first);
    if (fixed)
        cudaStreamWaitEvent(second, done, 0);
    step<<<1, 1, 0, second>>>(cell, 3);
    if (fixed)
        cudaMemcpyAsync(cell + 1, cell, 4, cudaMemcpyDeviceToDevice, second);
    cudaStreamDestroy(first), cudaStreamDestroy(second), cudaEventDestroy(done);
}
bool run() {
    Buffer<int> cells(2, 0);
    parent<<<1, 1>>>(cells);
    return cells.at(1) == 123;
}
} // namespace siblings_need_an_event
CASE(siblings_need_an_event)

namespace recursive_halves {
__global__ void split(int *cells, int count) {
    for (int i = 0; i < count + (!fixed && count == 1); i++)
        cells[i]++; // expect: out-of-bounds, also: race
    if (count > 1) {
        split<<<1, 1, 0, cudaStreamFireAndForget>>>(cells, count / 2);
        split<<<1, 1, 0, cudaStreamFireAndForget>>>(cells + count / 2, count / 2);
    }
}
bool run() {
    Buffer<int> cells(128, 0);
    split<<<1, 1>>>(cells, 128);
    return cells.at(0) == 8 && cells.at(127) == 8;
}
} // namespace recursive_halves
CASE(recursive_halves)

namespace heap_passes_to_a_child {
struct Job {
    char tag;
    double weight;
    int *heap;
};
__global__ void finish(Job job, int *result) {
    *result = job.tag + int(job.weight) + job.heap[1]; // expect: uninit
    cudaFree(job.heap);
}
__global__ void parent(int *result) {
    Job job = {1, 20};
    cudaMalloc(&job.heap, 8);
    job.heap[fixed] = 300;
    finish<<<1, 1>>>(job, result);
}
bool run() {
    Buffer<int> result(1);
    parent<<<1, 1>>>(result);
    return result.at(0) == 321;
}
} // namespace heap_passes_to_a_child
CASE(heap_passes_to_a_child)

namespace bad_launch_from_the_device {
__global__ void child(int *cell) {
    atomicAdd(cell, 1);
}
__global__ void parent(int *cell, int threads) {
    child<<<1, threads>>>(cell); // expect: api-error
}
bool run() {
    Buffer<int> cell(1, 0);
    parent<<<2, 3>>>(cell, fixed ? 1024 : 1025);
    return cell.at(0) == 6 * 1024;
}
} // namespace bad_launch_from_the_device
CASE(bad_launch_from_the_device)

namespace long_chain_of_tail_launches {
__global__ void again(int *count) {
    if (++*count < 3000)
        again<<<1, 1, 0, cudaStreamTailLaunch>>>(count);
}
bool run() {
    Buffer<int> count(1, 0);
    again<<<1, 1>>>(count);
    return count.at(0) == 3000;
}
} // namespace long_chain_of_tail_launches
CASE(long_chain_of_tail_launches)

namespace parent_waits_for_its_child {
__global__ void child(int *cells) {
    cells[0] = 8; // expect: race
    if (fixed)
        __threadfence();
    atomicExch(cells + 1, 1);
}
__global__ void parent(int *cells) {
    child<<<1, 1, 0, cudaStreamFireAndForget>>>(cells);
    while (!atomicAdd(cells + 1, 0))
        continue;
    __threadfence();
    cells[2] = cells[0]; // expect: race
}
bool run() {
    Buffer<int> cells(3, 0);
    parent<<<1, 1>>>(cells);
    return cells.at(2) == 8;
}
} // namespace parent_waits_for_its_child
CASE(parent_waits_for_its_child)

__global__ void forever() {
    forever<<<1, 1, 0, cudaStreamTailLaunch>>>();
}
static const Case runaway("runaway", [] { return forever<<<1, 1>>>(), true; });
