// y = a * x + y, with a test that lets one thread too many through. -DFIXED corrects it.
#include <cstdio>
#include <vector>

__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef FIXED
    if (i < n)
#else
    if (i <= n)
#endif
        y[i] = a * x[i] + y[i];
}

int main() {
    const int n = 1000;
    const size_t bytes = n * sizeof(float);
    std::vector<float> values(n, 1.0f);
    float *x, *y;
    cudaMalloc(&x, bytes);
    cudaMalloc(&y, bytes);
    cudaMemcpy(x, values.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(y, values.data(), bytes, cudaMemcpyHostToDevice);
    saxpy<<<4, 256>>>(n, 2.0f, x, y);
    cudaMemcpy(values.data(), y, bytes, cudaMemcpyDeviceToHost);
    printf("y[%d] = %g\n", n - 1, values[n - 1]);
    cudaFree(x);
    cudaFree(y);
}
