// Pairs of blocks fetch a tile each with a bulk copy, and read each other's. `// at:` names a line.
#include <cstdint>
#include <cstdio>

enum { THREADS = 64, BLOCKS = 2 * 72 };

__device__ uint32_t shared_address(const void *pointer) {
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

__device__ void wait_for(uint32_t barrier) {
    for (uint32_t is_done = 0; !is_done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(is_done)
                     : "r"(barrier)
                     : "memory");
}

__device__ void cluster_sync() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

__global__ void __cluster_dims__(1, 2, 1) exchange(const int *in, int *out) {
    __shared__ alignas(16) int tile[THREADS];
    __shared__ uint64_t full;
    __shared__ int note;
    int block = blockIdx.y * gridDim.x + blockIdx.x;
    uint32_t barrier = shared_address(&full);
    if (threadIdx.x == 0) // at: start
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier));
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int delay = 0; delay < 20; delay++) // until the other warp waits
            continue;
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 256;" ::"r"(barrier));
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes" // at: copy
                     "[%0], [%1], 256, [%2];" ::"r"(shared_address(tile)),
                     "l"(in + block * THREADS), "r"(barrier)
                     : "memory");
    }
    wait_for(barrier);
    cluster_sync(); // at: meet
    int *other = (int *)__cluster_map_shared_rank(tile, 1 - blockIdx.y);
    if (threadIdx.x == 3)
        *(int *)__cluster_map_shared_rank(&note, 1 - blockIdx.y) = block + 1000; // at: note
    out[block * THREADS + threadIdx.x] = other[threadIdx.x];                     // at: read
    cluster_sync();                                                              // at: part
}

int main() {
    int *in, *out, values[BLOCKS * THREADS];
    for (int i = 0; i < BLOCKS * THREADS; i++)
        values[i] = i;
    cudaMalloc(&in, sizeof values);
    cudaMalloc(&out, sizeof values);
    cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
    exchange<<<dim3(BLOCKS / 2, 2), THREADS>>>(in, out);
    cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
    printf("first %d\n", values[0]);
    cudaFree(in);
    cudaFree(out);
}
