// With -O2 the destructor ends in a jump to cudaFree, and so has no frame on the stack.
struct Scratch {
    void *cells = nullptr;
    ~Scratch() {
        cudaFree(cells);
    }
} scratch;

int main() {
    cudaMalloc(&scratch.cells, 16);
}
