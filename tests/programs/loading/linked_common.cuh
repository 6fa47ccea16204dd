#include <cstdio>

extern __device__ int counter;
extern __constant__ int table[2];
extern __managed__ int managed;
extern __device__ int (*operation)(int);
__device__ int read_at(const int *values, int index);
void launch_part(int *out);

// Each file has a weak copy of these, and one copy must serve both.
template <class T> __device__ __noinline__ T &once() {
    static T value;
    return value;
}

template <class T> __global__ void store(T *out, T value) {
    __shared__ T staged;
    staged = value;
    __syncthreads();
    *out = staged;
}
