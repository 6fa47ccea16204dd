// Correct with the legacy default stream, which waits for others, but not with per-thread ones.
__global__ void bump(int *cell) {
    ++*cell;
}

int main() {
    int *cell;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMallocManaged(&cell, 4);
    *cell = 0;
    bump<<<1, 1, 0, stream>>>(cell);
    bump<<<1, 1>>>(cell);
    return cudaFree(cell);
}
