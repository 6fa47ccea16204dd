// Every lane stores the warp's mean, each with its own rounding, to shared memory called SCRATCH.
#include <cstdio>

extern __shared__ float SCRATCH[];

__global__ void average(float *out) {
    float mean = sinf(threadIdx.x);
    for (int distance = 16; distance; distance /= 2)
        mean += (__shfl_xor_sync(~0u, mean, distance) - mean) * 0.5f;
    SCRATCH[threadIdx.x / 32] = mean;
    __syncthreads();
    if (threadIdx.x == 0)
        *out = SCRATCH[0] + SCRATCH[1];
}

int main() {
    float *out, sum = 0;
    cudaMalloc(&out, sizeof sum);
    average<<<1, 64, 2 * sizeof sum>>>(out);
    cudaMemcpy(&sum, out, sizeof sum, cudaMemcpyDeviceToHost);
    cudaFree(out);
    puts(fabsf(sum - 0.003f) < 0.0001f ? "ok" : "wrong");
}
