// CUB's scan, whose blocks wait for the ones before them. Its row is like those of workloads.cu.
#include <chrono>
#include <cstdio>
#include <cub/device/device_scan.cuh>
#include <vector>

int main() {
    const int count = 1 << 25;
    std::vector<int> host(count, 1);
    int *in, *out, last = 0;
    void *scratch = nullptr;
    size_t scratch_bytes = 0;
    cudaMalloc(&in, count * sizeof(int));
    cudaMalloc(&out, count * sizeof(int));
    cudaMemcpy(in, host.data(), count * sizeof(int), cudaMemcpyHostToDevice);
    cub::DeviceScan::InclusiveSum(nullptr, scratch_bytes, in, out, count);
    cudaMalloc(&scratch, scratch_bytes);
    double seconds = 0;
    for (int run = 0; run < 2; run++) { // the first warms up
        auto start = std::chrono::steady_clock::now();
        cub::DeviceScan::InclusiveSum(scratch, scratch_bytes, in, out, count);
        cudaDeviceSynchronize();
        seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    cudaMemcpy(&last, out + count - 1, sizeof last, cudaMemcpyDeviceToHost);
    printf("scan %.6f %s\n", seconds, last == count ? "ok" : "WRONG");
    return cudaFree(in) || cudaFree(out) || cudaFree(scratch) || last != count;
}
