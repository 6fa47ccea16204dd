// A shared library with its own static runtime, as a Python extension module has.
__device__ int calls;

__global__ void count(int *out) {
    out[threadIdx.x] = atomicAdd(&calls, 1) >= 0; // the write
}

extern "C" int run(int threads) {
    int *out, total = -1;
    cudaMalloc(&out, 16);
    count<<<1, threads>>>(out);
    cudaMemcpyFromSymbol(&total, calls, sizeof total);
    cudaFree(out);
    return total;
}
