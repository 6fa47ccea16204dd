// Kernels to go backwards in. The first argument chooses what runs; `// at:` names a line.
#include <cstdio>
#include <cstdlib>
#include <cstring>

enum { THREADS = 64 };

__device__ unsigned scramble(unsigned value, int depth) {
    unsigned next = value * 1664525u + 1013904223u;
    if (depth > 0 && (next & 256))
        next ^= scramble(next >> 3, depth - 1);
    return next;
}

// The seed chooses each thread's branches, calls, and shared and global accesses.
__global__ void wander(unsigned *cells, unsigned *total, unsigned seed) {
    __shared__ unsigned tile[THREADS];
    unsigned me = blockIdx.x * THREADS + threadIdx.x, kept[2] = {seed, me};
    unsigned state = seed + me;
    for (int round = 0; round < 6; round++) {
        state = scramble(state, 2); // at: round
        tile[threadIdx.x] = state;
        __syncthreads();
        if (state & 4096)
            kept[round % 2] += tile[state >> 26];
        else
            state += __popc(kept[0]);
        if (state & 8192)
            atomicAdd(total, state >> 20);
        state ^= __shfl_xor_sync(~0u, state, 1);
        cells[me] += state + kept[1]; // at: cell
        __syncthreads();
    }
    if (me == 0)
        printf("wandered\n"); // at: print
} // at: end

__global__ void collide(int *out) {
    __shared__ int tile[THREADS];
    tile[threadIdx.x] = threadIdx.x;                    // at: put
    out[threadIdx.x] = tile[THREADS - 1 - threadIdx.x]; // at: take
}

__global__ void allocate(int *out) {
    int *own = (int *)malloc(sizeof(int));
    *own = 3;
    *out = *own; // at: heap
    free(own);
}

int main(int argc, char **argv) {
    enum { BLOCKS = 70 };
    unsigned *cells, total = 0;
    cudaMalloc(&cells, (BLOCKS * THREADS + 1) * sizeof total);
    cudaMemset(cells, 0, (BLOCKS * THREADS + 1) * sizeof total); // at: clear
    if (!strcmp(argv[1], "race"))
        collide<<<1, THREADS>>>((int *)cells);
    else if (!strcmp(argv[1], "heap"))
        allocate<<<1, 1>>>((int *)cells);
    else
        wander<<<BLOCKS, THREADS>>>(cells + 1, cells, atoi(argv[1]));
    cudaMemcpy(&total, cells, sizeof total, cudaMemcpyDeviceToHost);
    printf("total %u\n", total);
    cudaFree(cells);
}
