// Uses something that the CPU engine lacks, as its argument says.
#include <cstdio>
#include <cstring>

__global__ void sample(bool wanted, float *out) {
    if (wanted)
        asm("txq.num_samples.b32 %0, [%1];" : "=f"(*out) : "l"(1L)); // the instruction
}

int main(int, char **argv) {
    cudaIpcMemHandle_t handle;
    if (!strcmp(argv[1], "call"))
        printf("%s\n", cudaGetErrorName(cudaIpcGetMemHandle(&handle, nullptr))); // the call
    sample<<<1, 1>>>(!strcmp(argv[1], "instruction"), nullptr);
    cudaDeviceSynchronize();
}
