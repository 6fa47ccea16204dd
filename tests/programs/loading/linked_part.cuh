#include "linked_common.cuh"

__device__ int counter;
__constant__ int table[2] = {100, 200};
__managed__ int managed = 5;
static __device__ int own = 2;

static __device__ int twice(int x) {
    return 2 * x;
}
__device__ int (*operation)(int) = twice;

static __device__ __forceinline__ int element(const int *values, int index) {
    return values[index]; // the read
}

__device__ int read_at(const int *values, int index) {
    return element(values, index); // the inlined call
}

static __global__ void write_own(int *out) {
    printf("the part's string\n");
    out[4] = own;
    out[5] = ++once<int>();
    managed++;
}

void launch_part(int *out) {
    write_own<<<1, 1>>>(out);
    store<<<1, 1>>>(out + 6, 9);
}
