// With linked_part.cuh as a second source file: each kind of reference between the two.
#include "linked_common.cuh"

static __device__ int own = 1;

static __global__ void write_own(int *out) {
    out[0] = own;
}

__global__ void use_part(int *out) {
    printf("main's string\n");
    out[1] = counter + table[1] + operation(3);
    out[2] = ++once<int>() + read_at(out, 0);
}

__global__ void read_too_far(int *out) {
    out[0] = read_at(out, 8);
}

int main(int argc, char **) {
    int *out, got[8], forty = 40;
    cudaMalloc(&out, sizeof got);
    cudaMemset(out, 0, sizeof got);
    cudaMemcpyToSymbol(counter, &forty, sizeof forty);
    write_own<<<1, 1>>>(out);
    use_part<<<1, 1>>>(out);
    store<<<1, 1>>>(out + 3, 7);
    launch_part(out);
    cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost);
    printf("%d %d %d %d %d %d %d %d\n", got[0], got[1], got[2], got[3], got[4], got[5], got[6],
           managed);
    if (argc > 1)
        read_too_far<<<1, 1>>>(out);
    cudaFree(out);
}
