// Launches an empty kernel as often as its argument says, and prints the microseconds for each.
#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void nothing() {}

int main(int, char **argv) {
    int count = atoi(argv[1]);
    nothing<<<1, 32>>>();
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++)
        nothing<<<1, 32>>>();
    cudaDeviceSynchronize();
    std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    printf("%f\n", taken.count() / count);
}
