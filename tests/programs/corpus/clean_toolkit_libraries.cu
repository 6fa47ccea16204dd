// Cooperative groups, libcu++ and CUB's block algorithms, each used as its manual shows.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cstdio>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>
namespace cg = cooperative_groups;

constexpr int THREADS = 128, STEPS = 6, COUNT = THREADS * STEPS;
__managed__ int in[COUNT], out[THREADS];
__device__ cuda::binary_semaphore<cuda::thread_scope_device> turn(1);

// Each stage is read by another thread than the one that copied it.
__global__ void staged_by_block() {
    __shared__ int stages[2][THREADS];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    int sum = 0;
    for (int step = 0, fetched = 0; step < STEPS; step++) {
        for (; fetched < STEPS && fetched < step + 2; fetched++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, stages[fetched % 2], in + fetched * THREADS, sizeof stages[0],
                               pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        sum += stages[step % 2][THREADS - 1 - threadIdx.x];
        pipeline.consumer_release();
    }
    out[THREADS - 1 - threadIdx.x] = sum;
}

__global__ void staged_by_thread() {
    __shared__ int stages[STEPS][THREADS];
    auto pipeline = cuda::make_pipeline();
    for (int step = 0; step < STEPS; step++) {
        pipeline.producer_acquire();
        cuda::memcpy_async(&stages[step][threadIdx.x], &in[step * THREADS + threadIdx.x], 4,
                           pipeline);
        pipeline.producer_commit();
    }
    int sum = 0;
    for (int step = 0; step < STEPS; step++) {
        pipeline.consumer_wait();
        sum += stages[step][threadIdx.x];
        pipeline.consumer_release();
    }
    out[threadIdx.x] = sum;
}

__global__ void staged_by_barrier() {
    __shared__ int stage[THREADS];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    auto block = cg::this_thread_block();
    if (!threadIdx.x)
        init(&barrier, THREADS);
    block.sync();
    int sum = 0, mirror = THREADS - 1 - threadIdx.x;
    for (int step = 0; step < STEPS; step++) {
        if (step % 2) {
            cuda::memcpy_async(block, stage, in + step * THREADS, sizeof stage, barrier);
            barrier.arrive_and_wait();
        } else {
            cg::memcpy_async(block, stage, in + step * THREADS, sizeof stage);
            cg::wait(block);
        }
        sum += stage[mirror];
        barrier.wait(barrier.arrive());
    }
    out[mirror] = sum;
}

__global__ void groups() {
    auto block = cg::this_thread_block();
    auto wide = cg::tiled_partition<64>(block);
    auto tile = cg::tiled_partition<32>(block);
    int total = cg::reduce(wide, 1, cg::plus<int>()) + cg::exclusive_scan(wide, 1);
    auto third = cg::labeled_partition(tile, tile.thread_rank() % 3);
    if (threadIdx.x % 2)
        total += 1000 * cg::inclusive_scan(cg::binary_partition(cg::coalesced_threads(), true), 0);
    out[threadIdx.x] = total + 100 * third.thread_rank();
}

__global__ void atomics() {
    __shared__ int guarded, largest;
    __shared__ __align__(8) char storage[sizeof(cuda::latch<cuda::thread_scope_block>)];
    auto *latch = (cuda::latch<cuda::thread_scope_block> *)storage;
    if (!threadIdx.x)
        guarded = largest = 0, new (latch) cuda::latch<cuda::thread_scope_block>(THREADS);
    __syncthreads();
    cuda::atomic_ref<int, cuda::thread_scope_block>(largest).fetch_max(threadIdx.x);
    turn.acquire();
    guarded++;
    turn.release();
    latch->arrive_and_wait();
    out[threadIdx.x] = guarded + largest;
}

__global__ void block_algorithms() {
    typedef cub::BlockRadixSort<int, THREADS, 1> Sort;
    typedef cub::BlockScan<int, THREADS> Scan;
    typedef cub::BlockHistogram<int, THREADS, 1, 4> Histogram;
    __shared__ union {
        Sort::TempStorage sort;
        Scan::TempStorage scan;
        Histogram::TempStorage histogram;
    } storage;
    __shared__ unsigned bins[4];
    int keys[1] = {int(threadIdx.x * 37 % THREADS)}, bin[1] = {keys[0] % 4};
    Sort(storage.sort).Sort(keys);
    __syncthreads();
    Scan(storage.scan).InclusiveSum(keys, keys);
    __syncthreads();
    Histogram(storage.histogram).Histogram(bin, bins);
    __syncthreads();
    out[threadIdx.x] = keys[0] + bins[threadIdx.x % 4];
}

static bool gives(void (*kernel)(), int (*expected)(int)) {
    kernel<<<1, THREADS>>>();
    bool is_right = cudaDeviceSynchronize() == cudaSuccess;
    for (int i = 0; i < THREADS; i++)
        is_right &= out[i] == expected(i), out[i] = -1;
    return is_right;
}

int main() {
    for (int i = 0; i < COUNT; i++)
        in[i] = i;
    auto column_sum = [](int i) { return STEPS * i + THREADS * STEPS * (STEPS - 1) / 2; };
    bool is_right = gives(staged_by_block, column_sum) & gives(staged_by_thread, column_sum) &
                    gives(staged_by_barrier, column_sum) &
                    gives(groups, [](int i) { return 64 + i % 64 + 100 * (i % 32 / 3); }) &
                    gives(atomics, [](int) { return 2 * THREADS - 1; }) &
                    gives(block_algorithms, [](int i) { return i * (i + 1) / 2 + THREADS / 4; });
    puts(is_right ? "ok" : "wrong");
    return !is_right;
}
