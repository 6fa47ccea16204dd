// Two things that only --strict reports, and a printf format that hardware gets wrong.
#include <cstdio>

__device__ int found, message, flag;

__global__ void benign() {
    found = 1;
    if (blockIdx.x == 0) {
        message = 5;
        __threadfence();
        atomicExch(&flag, 1);
        return;
    }
    while (!atomicOr(&flag, 0))
        continue;
    printf("%zu\n", size_t(*(volatile int *)&message));
}

int main() {
    benign<<<2, 1>>>();
}
