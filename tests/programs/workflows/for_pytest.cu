// A library for Python's tests to call.
__global__ void fill(float *x, float divisor) {
    x[threadIdx.x] = threadIdx.x / divisor;
}

extern "C" void run(int threads, int divisor) {
    float *x;
    cudaMalloc(&x, 8 * sizeof(float));
    fill<<<1, threads>>>(x, divisor);
    cudaFree(x);
}

extern "C" void use_what_cannot_run() {
    cudaIpcOpenEventHandle(nullptr, {});
}
