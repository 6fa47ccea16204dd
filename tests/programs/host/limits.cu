// Correct, but passes the race check's limits on pending copies and on harmless host accesses.
int main() {
    const int pieces = 300;
    char *device, *other, *pinned;
    cudaMalloc(&other, 1);
    cudaMalloc(&device, pieces);
    cudaMallocHost(&pinned, 2 * pieces);
    for (int i = 0; i < pieces; i++)
        cudaMemcpyAsync(device + i, pinned + i, 1, cudaMemcpyHostToDevice);
    cudaMemcpyAsync(pinned + pieces + 1, device, 1, cudaMemcpyDeviceToHost);
    cudaStream_t side;
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaMemsetAsync(other, 0, 1, side);
    for (int i = 0; i < 3000; i++)
        *(volatile char *)(pinned + pieces) = char(i);
    cudaFree(device);
    cudaFree(other);
    cudaFreeHost(pinned);
}
