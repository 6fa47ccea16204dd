// Kernels that are treated as machine code, so findings name their launches. See cases/case.cuh.
// The cases whose names start with `patched` need NVIDIA's Sanitizer API.
#include "../cases/case.cuh"

#include <cassert>
#include <unistd.h>

__global__ void fill(int *cells, int count) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count)
        cells[at] = at + 1;
}

__global__ void insist(const int *cells, int most) {
    assert(cells[threadIdx.x] <= most);
}

__global__ void fetch(const int *cells, long index, int *out) {
    *out = cells[index];
}

namespace overrun {
bool run() {
    Buffer<int> cells(100);
    for (int count : {50, 100, fixed ? 100 : 101})
        fill<<<4, 32>>>(cells, count); // expect: out-of-bounds
    return cells.at(99) == 100;
}
} // namespace overrun
CASE(overrun)

namespace assertion {
bool run() {
    Buffer<int> cells(32);
    fill<<<1, 32>>>(cells, 32);
    insist<<<1, 32>>>(cells, 32);
    insist<<<1, 32>>>(cells, fixed ? 32 : 31); // expect: assert
    fill<<<1, 32>>>(cells, 32);                // also: api-error
    return cells.at(0) == 1;
}
} // namespace assertion
CASE(assertion)

namespace assertion_in_a_graph {
__global__ void grow(int *cells) {
    cells[threadIdx.x] += !fixed;
}
bool run() {
    Buffer<int> cells(32, 0);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    grow<<<1, 32, 0, stream>>>(cells);
    insist<<<1, 32, 0, stream>>>(cells, 100);
    insist<<<1, 32, 0, stream>>>(cells, 3); // expect: assert
    insist<<<1, 32, 0, stream>>>(cells, 200);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    for (int replay = 0; replay < 6; replay++)
        cudaGraphLaunch(executable, stream);
    return !cudaStreamSynchronize(stream);
}
} // namespace assertion_in_a_graph
CASE(assertion_in_a_graph)

namespace freed_argument {
bool run() {
    int *cells;
    Buffer<int> out(1);
    cudaMalloc(&cells, 4);
    cudaMemset(cells, 0, 4);
    if (!fixed)
        cudaFree(cells);
    fetch<<<1, 1>>>(cells, 0, out); // expect: use-after-free
    cudaDeviceSynchronize();
    return !fixed || !cudaFree(cells);
}
} // namespace freed_argument
CASE(freed_argument)

namespace patched_reads {
bool run() {
    Buffer<int> cells(100, 0), out(1);
    fetch<<<1, 1>>>(cells, fixed ? 99 : 100, out); // expect: out-of-bounds
    return true;
}
} // namespace patched_reads
CASE(patched_reads)

namespace patched_far_read {
bool run() {
    Buffer<int> cells(100, 0), out(1);
    fetch<<<1, 1>>>(cells, fixed ? 99 : 9000, out); // expect: out-of-bounds
    return true;
}
} // namespace patched_far_read
CASE(patched_far_read)

namespace patched_null {
bool run() {
    Buffer<int> cells(8, 0), out(1);
    fetch<<<1, 1>>>(fixed ? cells.data : nullptr, 3, out); // expect: out-of-bounds
    return out.at(0) == 0;
}
} // namespace patched_null
CASE(patched_null)

namespace patched_misaligned {
bool run() {
    Buffer<int> cells(64);
    fill<<<1, 32>>>((int *)((char *)cells.data + (fixed ? 4 : 2)), 32); // expect: misaligned
    return true;
}
} // namespace patched_misaligned
CASE(patched_misaligned)

namespace patched_loaded_pointer {
__global__ void poke(int **where, int index) {
    (*where)[index] = 1;
}
bool run() {
    Buffer<int> cells(16);
    Buffer<int *> where(1, cells.data);
    poke<<<1, 1>>>(where, fixed ? 15 : 16); // expect: out-of-bounds
    return true;
}
} // namespace patched_loaded_pointer
CASE(patched_loaded_pointer)

namespace patched_memory_of_the_driver {
__device__ int table[8];
__constant__ int steps[2] = {1, 2};
struct Pair {
    int values[2];
};
__global__ void use_everything(const __grid_constant__ Pair pair, const int **where, int *out) {
    int *block = (int *)malloc(64);
    block[threadIdx.x] = table[threadIdx.x]++;
    where[0] = pair.values, where[1] = steps, where[2] = block;
    __threadfence();
    for (int i = 0; i < 3; i++)
        *out += *((const int *volatile *)where)[i];
    printf("%d\n", *out);
    free(block);
}
bool run() {
    Buffer<const int *> where(3);
    Buffer<int> out(1, 0);
    use_everything<<<1, 1>>>({5, 6}, where, out);
    return out.at(0) == 6;
}
} // namespace patched_memory_of_the_driver
CASE(patched_memory_of_the_driver)

namespace patched_waits_for_the_host {
__global__ void await(volatile int *flag, int *cells, int index) {
    while (!*flag) {
    }
    cells[index] = 1;
}
bool run() {
    int *flag;
    Buffer<int> cells(4);
    cudaMallocHost(&flag, sizeof *flag);
    *flag = 0;
    await<<<1, 1>>>(flag, cells, fixed ? 3 : 4); // expect: out-of-bounds
    sleep(getenv("STALL") ? 6 : 0);
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    return !cudaDeviceSynchronize() && !cudaFreeHost(flag);
}
} // namespace patched_waits_for_the_host
CASE(patched_waits_for_the_host)
