// Uses words across each gibibyte's boundary in a buffer of five.
#include <cstdio>

const size_t GIBIBYTE_WORDS = 1 << 28;

__global__ void fill(int *words, int shift) {
    size_t at = (blockIdx.x + 1) * GIBIBYTE_WORDS + threadIdx.x - 48;
    words[at] = blockIdx.x + threadIdx.x;
    words[at + shift] += 1;
}

int main(int count, char **) {
    int *words, value = 0;
    cudaMalloc(&words, 5 * GIBIBYTE_WORDS * sizeof(int) + 48 * sizeof(int));
    fill<<<5, 96>>>(words, count > 1 ? 1 : 0);
    for (size_t block = 0; block < 5; block++) {
        cudaMemcpy(&value, words + (block + 1) * GIBIBYTE_WORDS, sizeof value,
                   cudaMemcpyDeviceToHost);
        printf("%d ", value);
    }
    return cudaFree(words);
}
