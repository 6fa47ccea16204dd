// Device code for the programs that load theirs by hand.
__device__ int bias = 3;
__managed__ int total;

#ifdef LINKED
extern "C" __device__ int scale(int);
#else
static __device__ int scale(int x) {
    return 2 * x;
}
#endif

extern "C" __global__ void fill(char unused, int *out) {
    out[threadIdx.x] = scale(threadIdx.x) + bias; // the write
}

extern "C" __global__ void idle() {}
