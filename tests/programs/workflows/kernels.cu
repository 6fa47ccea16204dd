// Kernels for a program whose main is in another file.
__global__ void NAME(int *cells) {
    int value = cells[0];
    cells[1] = value;
}
