// Uses every kind of memory, workers, callbacks and host threads, for a host with a sanitizer.
#include <cstdio>
#include <thread>
#include <vector>

// One for each thread, since the stubs that nvcc writes race with themselves.
template <int> __global__ void add(const int *a, const int *b, int *sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    sum[i] = a[i] + b[i];
}

template <int which> bool work() {
    const int n = 1 << 15;
    int *pinned, *managed, *device, calls = 0;
    std::vector<int> result(n);
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMallocHost(&pinned, n * sizeof(int));
    cudaMallocManaged(&managed, n * sizeof(int));
    cudaMalloc(&device, n * sizeof(int));
    for (int i = 0; i < n; i++)
        pinned[i] = managed[i] = i;
    add<which><<<n / 256, 256, 0, stream>>>(pinned, managed, device);
    cudaLaunchHostFunc(
        stream, [](void *count) { ++*(int *)count; }, &calls);
    cudaMemcpyAsync(result.data(), device, n * sizeof(int), cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
    cudaFreeHost(pinned);
    cudaFree(managed);
    cudaFree(device);
    return result[n - 1] == 2 * (n - 1) && calls == 1;
}

int main() {
    bool first = false, second = false;
    std::thread other([&] { first = work<1>(); });
    second = work<2>();
    other.join();
    puts(first && second ? "ok" : "wrong");
}
