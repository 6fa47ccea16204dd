// A shared library whose kernel calls into another source file.
__device__ int plus_one(int value);

static __global__ void scale(int *out, int factor) {
    *out = plus_one(10 * factor);
}

extern "C" int launch_scale(int factor) {
    int *out;
    cudaMalloc(&out, sizeof *out);
    scale<<<1, 1>>>(out, factor);
    return cudaFree(out);
}
