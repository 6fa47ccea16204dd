// After a trap, which calls keep failing, and what a static destructor sees at exit.
#include <cstdio>

#define SHOW(call) printf("%s: %s\n", #call, cudaGetErrorName(call))

__global__ void stop() {
    __trap();
}

static struct Late {
    ~Late() {
        int count = 0;
        SHOW(cudaFree(nullptr));
        SHOW(cudaGetDeviceCount(&count));
        SHOW(cudaDeviceSynchronize());
        SHOW(cudaGetLastError());
    }
} late;

int main() {
    void *p = nullptr;
    int value = 0;
    cudaMalloc(&p, 4);
    stop<<<1, 1>>>();
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaMemcpy(&value, p, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaFree(p));
    SHOW(cudaMalloc(&p, 4));
    SHOW(cudaGetDevice(&value));
    SHOW(cudaGetDeviceCount(&value));
    SHOW(cudaDeviceReset());
}
