// Commits the faults that its arguments name, in their order.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>

__device__ __noinline__ void store(int *cells, int index) {
    cells[index] = 1; // the overrun
}

namespace demo {
template <class T> __global__ void overrun(T *cells) {
    store((int *)cells, threadIdx.x);
}
} // namespace demo

__global__ void fill(int *cells) {
    cells[threadIdx.x] = 1;
}

__global__ void reverse(int *cells) {
    __shared__ int tile[64];
    tile[threadIdx.x] = threadIdx.x; // the racing write
    cells[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void increment(int *cells) {
    cells[0] += 1;
}

__global__ void omit_self() {
    __syncwarp(0xfffe);
}

static void commit(const std::string &fault, int *cells) {
    void *lost;
    if (fault == "overrun")
        demo::overrun<<<1, 66>>>(cells);
    if (fault == "overrun-float")
        demo::overrun<<<1, 66>>>((float *)cells);
    if (fault == "fill")
        fill<<<1, 64>>>(cells);
    if (fault == "race")
        reverse<<<1, 64>>>(cells);
    if (fault == "uninit")
        increment<<<1, 1>>>(cells);
    if (fault == "mask")
        omit_self<<<1, 16>>>();
    if (fault == "api")
        cudaSetDevice(99); // the failing call
    for (int size = 10; fault == "leak" && size <= 30; size += 10)
        cudaMalloc(&lost, size);
    if (fault == "abort")
        abort();
    if (fault == "hang")
        pause();
}

int main(int argc, char **argv) {
    int *cells, status = 0;
    cudaMalloc(&cells, 64 * sizeof *cells);
    for (int i = 1; i < argc; i++) {
        commit(argv[i], cells);
        status = atoi(argv[i]);
    }
    cudaFree(cells);
    puts("done");
    return status;
}
