// Counts how often each digit occurs. It has three faults, which docs/tutorial.md finds and mends.
#include <cstdio>
#include <vector>

__global__ void histogram(const int *digits, int n, int *counts) {
    __shared__ int local[10];
    if (threadIdx.x < 10)
        local[threadIdx.x] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&local[digits[i]], 1);
    if (threadIdx.x < 10)
        counts[threadIdx.x] += local[threadIdx.x];
}

int main() {
    const int n = 1000;
    std::vector<int> input(n), result(10);
    for (int i = 0; i < n; i++)
        input[i] = i % 10;
    int *digits, *counts;
    cudaMalloc(&digits, n * sizeof(int));
    cudaMalloc(&counts, 10 * sizeof(int));
    cudaMemcpy(digits, input.data(), n * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemset(counts, 0, 10 * sizeof(int));
    histogram<<<(n + 255) / 256, 256>>>(digits, n, counts);
    cudaMemcpy(result.data(), counts, 10 * sizeof(int), cudaMemcpyDeviceToHost);
    printf("%d zeros, and there should be 100\n", result[0]);
    cudaFree(digits);
    cudaFree(counts);
}
