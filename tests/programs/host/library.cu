// A shared library with its own copy of the runtime, and a kernel that overruns.
__global__ void overrun(int *cells) {
    cells[threadIdx.x] = 1; // the overrun
}

extern "C" int run() {
    int *cells;
    cudaMalloc(&cells, 4);
    overrun<<<1, 2>>>(cells);
    return cudaFree(cells);
}
