// A module that is large under -G, of which a run uses little: large_module one|sort|all
#include <string>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

__global__ void set(int *cell) {
    *cell = 1;
}

template <class T> void use(bool only_sorts) {
    thrust::device_vector<T> keys(2), values(2);
    thrust::sort(keys.begin(), keys.end());
    if (only_sorts)
        return;
    thrust::sort_by_key(keys.begin(), keys.end(), values.begin());
    thrust::inclusive_scan(keys.begin(), keys.end(), values.begin());
    thrust::reduce(keys.begin(), keys.end());
    thrust::unique(keys.begin(), keys.end());
}

int main(int argc, char **argv) {
    std::string part = argc > 1 ? argv[1] : "all";
    int *cell = nullptr;
    cudaMalloc(&cell, sizeof *cell);
    set<<<1, 1>>>(cell);
    if (part != "one")
        use<int>(part == "sort");
    if (part == "all") {
        use<float>(false);
        use<double>(false);
    }
    return cudaFree(cell);
}
