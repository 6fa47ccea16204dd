// A softmax that overflows on one row, and gives NaN. docs/debugging.md hunts it down.
#include <cstdio>

enum { ROWS = 4, COLUMNS = 32 };

__global__ void scale(float *scores, float factor) {
    scores[blockIdx.x * COLUMNS + threadIdx.x] *= factor;
}

__global__ void softmax(const float *scores, float *out) {
    __shared__ float powers[COLUMNS];
    int i = blockIdx.x * COLUMNS + threadIdx.x;
    powers[threadIdx.x] = expf(scores[i]);
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < COLUMNS; k++)
        sum += powers[k];
    float share = powers[threadIdx.x] / sum;
    out[i] = share;
}

int main() {
    float values[ROWS * COLUMNS] = {0}, *scores, *out;
    values[70] = 12;
    cudaMalloc(&scores, sizeof values);
    cudaMalloc(&out, sizeof values);
    cudaMemcpy(scores, values, sizeof values, cudaMemcpyHostToDevice);
    scale<<<ROWS, COLUMNS>>>(scores, 8);
    softmax<<<ROWS, COLUMNS>>>(scores, out);
    cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
    printf("%g\n", values[70]);
    cudaFree(scores);
    cudaFree(out);
}
