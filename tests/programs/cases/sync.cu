#include "case.cuh"

#include <cuda/barrier>

namespace barrier_in_shared_helper {
__device__ void wait_for_block() {
    __syncthreads(); // expect: barrier-divergence
}
__global__ void split(int *out) {
    if (fixed || threadIdx.x < 32) {
        wait_for_block();
        out[threadIdx.x] = 1;
    } else {
        out[threadIdx.x] = 2;
        wait_for_block();
    }
}
bool run() {
    Buffer<int> out(64);
    split<<<1, 64>>>(out);
    return out.at(63) == 1;
}
} // namespace barrier_in_shared_helper
CASE(barrier_in_shared_helper)

namespace shuffle_from_outside_the_mask {
__global__ void sum(int count, int *out) {
    unsigned mask = __ballot_sync(~0U, threadIdx.x < count);
    if (threadIdx.x >= count)
        return;
    int total = 1;
    for (int step = 16; step; step /= 2) {
        int other = __shfl_down_sync(mask, total, step); // expect: warp-mask
        total += fixed && threadIdx.x + step >= count ? 0 : other;
    }
    if (threadIdx.x == 0)
        *out = total;
}
bool run() {
    Buffer<int> out(1);
    sum<<<1, 32>>>(20, out);
    return out.at(0) == 20;
}
} // namespace shuffle_from_outside_the_mask
CASE(shuffle_from_outside_the_mask)

namespace warp_waits_for_lanes_at_a_barrier {
__global__ void stall(int *out) {
    unsigned mask = fixed ? 0xffff : ~0U;
    if (threadIdx.x < 16)
        out[threadIdx.x] = __shfl_xor_sync(mask, threadIdx.x, 1); // expect: deadlock
    __syncthreads();                                              // expect: deadlock
}
bool run() {
    Buffer<int> out(16);
    stall<<<1, 64>>>(out);
    return out.at(2) == 3;
}
} // namespace warp_waits_for_lanes_at_a_barrier
CASE(warp_waits_for_lanes_at_a_barrier)

namespace lock_never_released {
__global__ void enter(int *lock, int *spins) {
    int tries = 0;
    while (atomicCAS(lock, 0, 1)) // expect: deadlock
        tries++;
    atomicMax(spins, tries);
    if (fixed)
        atomicExch(lock, 0);
}
bool run() {
    Buffer<int> lock(1, 0), spins(1, 0);
    enter<<<8, 2>>>(lock, spins);
    return lock.at(0) == 0;
}
} // namespace lock_never_released
CASE(lock_never_released)

namespace first_block_waits_for_last {
__global__ void wait(volatile int *flag) {
    __shared__ int seen;
    if (blockIdx.x == gridDim.x - fixed)
        *flag = 1;
    do {
        __syncthreads();
        if (threadIdx.x == 0)
            seen = *flag; // expect: deadlock
        __syncthreads();
    } while (!seen);
}
bool run() {
    Buffer<int> flag(1, 0);
    wait<<<40, 64>>>(flag);
    return flag.at(0) == 1;
}
} // namespace first_block_waits_for_last
CASE(first_block_waits_for_last)

namespace memory_barrier_expects_too_many {
__global__ void meet() {
    __shared__ cuda::barrier<cuda::thread_scope_block> all;
    if (threadIdx.x == 0)
        init(&all, blockDim.x + !fixed);
    __syncthreads();
    all.arrive_and_wait(); // expect: deadlock
}
bool run() {
    meet<<<1, 64>>>();
    return true;
}
} // namespace memory_barrier_expects_too_many
CASE(memory_barrier_expects_too_many)

namespace long_computation_is_no_deadlock {
__global__ void grind(unsigned rounds, unsigned *out) {
    unsigned state = threadIdx.x;
    for (unsigned i = 0; i < rounds; i++)
        state = state * 5 + 1;
    out[threadIdx.x] = state % 4;
}
bool run() {
    Buffer<unsigned> out(1);
    grind<<<1, 1>>>(8000001, out);
    return out.at(0) == 1;
}
} // namespace long_computation_is_no_deadlock
CASE(long_computation_is_no_deadlock)
