// Uses words across each gibibyte's boundary in a buffer of five.
#include <cstdio>

const size_t GIBIBYTE_WORDS = 1 << 28;

__global__ void fill(int *words, int shift) {
    size_t at = (blockIdx.x + 1) * GIBIBYTE_WORDS + threadIdx.x - 48;
    words[at] = blockIdx.x + threadIdx.x;
    words[at + shift] += 1;
}

__global__ void read_at(const int *words, size_t index, int *out) {
    *out = words[index];
}

int main(int count, char **) {
    if (count > 2) { // a size whose last word has an offset of 31 bits, though its end has not
        int *words;
        cudaMalloc(&words, 2 * GIBIBYTE_WORDS * sizeof(int) + 2);
        read_at<<<1, 1>>>(words, 2 * GIBIBYTE_WORDS + 1, words);
        return cudaFree(words);
    }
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
