// A shared library with its own static runtime, as a Python extension module has.
__device__ int calls;
__managed__ int launches;

__global__ void count(int *out) {
    out[threadIdx.x] = atomicAdd(&calls, 1) >= 0; // the write
    if (threadIdx.x == 0)
        launches++;
}

extern "C" int run(int device, int threads) {
    int *out, total = -1;
    cudaSetDevice(device);
    cudaMalloc(&out, 16);
    count<<<1, threads>>>(out);
    cudaMemcpyFromSymbol(&total, calls, sizeof total);
    cudaFree(out);
    return 100 * launches + total;
}
