// Faulty launches to save. The first argument chooses one; `// at:` names a line.
#include <cassert>
#include <cstdio>
#include <cstring>

__constant__ int step = 3;
__device__ int *block_on_heap;

__device__ int doubled(int x) {
    return 2 * x;
}
__device__ int (*operation)(int) = doubled;

// Changes its own input, so a replay goes wrong unless it starts from what the launch found.
__global__ void advance(int *indices, const int *table) {
    int index = indices[threadIdx.x];
    indices[threadIdx.x] = index + operation(step);
    indices[32 + threadIdx.x] = table[index]; // at: look up
}

__global__ void use_unwritten(int **lists, int *out) {
    if (lists[0][threadIdx.x] > 0) // at: unwritten
        out[threadIdx.x] = 1;
}

__global__ void reverse(int *data) {
    __shared__ int tile[64];
    tile[threadIdx.x] = threadIdx.x;            // at: fill
    data[threadIdx.x] = tile[63 - threadIdx.x]; // at: read
}

__global__ void insist(const int *data) {
    assert(data[0] == 1); // at: assert
}

__global__ void take_block() {
    block_on_heap = (int *)malloc(8);
}

__global__ void free_and_use() {
    int *other = (int *)malloc(8);
    free(block_on_heap);
    *block_on_heap = *other = 1; // at: freed
}

__global__ void fetch(cudaTextureObject_t texture, int *out) {
    out[1000000] = tex1Dfetch<int>(texture, 0);
}

int main(int, char **argv) {
    enum { LARGE = 1 << 20 };
    int *small, *large, **lists;
    cudaMalloc(&small, 64 * sizeof(int));
    cudaMalloc(&large, LARGE * sizeof(int));
    cudaMalloc(&lists, sizeof(int *));
    cudaMemset(small, 0, 30 * sizeof(int));
    cudaMemset(large, 0, LARGE * sizeof(int));
    cudaMemcpy(lists, &small, sizeof small, cudaMemcpyHostToDevice);
    if (!strcmp(argv[1], "late")) {
        cudaMemset(small, 0, 64 * sizeof(int));
        for (int i = 0; i < 10; i++)
            advance<<<1, 32>>>(small, large + LARGE - 20); // at: launch
    } else if (!strcmp(argv[1], "unwritten")) {
        use_unwritten<<<1, 32>>>(lists, large);
    } else if (!strcmp(argv[1], "race")) {
        reverse<<<1, 64>>>(small);
    } else if (!strcmp(argv[1], "assert")) {
        insist<<<1, 1>>>(small);
    } else if (!strcmp(argv[1], "heap")) {
        take_block<<<1, 1>>>();
        free_and_use<<<1, 1>>>();
    } else if (!strcmp(argv[1], "texture")) {
        cudaTextureObject_t texture;
        cudaResourceDesc resource = {cudaResourceTypeLinear};
        resource.res.linear = {small, cudaCreateChannelDesc<int>(), 16};
        cudaTextureDesc sampling = {};
        cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
        fetch<<<1, 1>>>(texture, small);
    }
    cudaDeviceSynchronize();
    cudaFree(small);
    cudaFree(large);
    cudaFree(lists);
}
