#include "../../../bench/hopper.cuh"
#include "../cases/case.cuh"

#include <cooperative_groups.h>
#include <nvtx3/nvToolsExtMem.h>

constexpr int WORDS = 128, BYTES = WORDS * sizeof(int);

struct Stage {
    alignas(128) int words[WORDS];
    Barrier full, empty;
    __device__ void start() {
        if (threadIdx.x == 0) {
            init(&full, 1);
            init(&empty, blockDim.x);
        }
        __syncthreads();
    }
};

namespace tile_read_before_it_arrives {
__global__ void fetch(const int *in, int *out) {
    __shared__ Stage s;
    s.start();
    if (threadIdx.x == 0) {
        expect(&s.full, BYTES);
        load_range(s.words, in, BYTES, &s.full); // expect: race
    }
    if (fixed)
        wait(&s.full, 0);
    out[threadIdx.x] = s.words[threadIdx.x]; // expect: race
    wait(&s.full, 0);
}
bool run() {
    Buffer<int> in(WORDS, 3), out(WORDS);
    fetch<<<1, WORDS>>>(in, out);
    return out.at(77) == 3;
}
} // namespace tile_read_before_it_arrives
CASE(tile_read_before_it_arrives)

namespace stage_released_before_use {
__global__ void sum(const int *in, int *out) {
    __shared__ Stage s;
    s.start();
    int total = 0;
    for (int round = 0; round < 3; round++) {
        if (threadIdx.x == 0) {
            wait(&s.empty, ~round & 1);
            expect(&s.full, BYTES);
            load_range(s.words, in + round * WORDS, BYTES, &s.full); // expect: race
        }
        wait(&s.full, round & 1);
        if (!fixed)
            arrive(&s.empty);
        total += s.words[threadIdx.x]; // expect: race
        if (fixed) {
            fence_proxy();
            arrive(&s.empty);
        }
    }
    out[threadIdx.x] = total;
}
bool run() {
    Buffer<int> in(3 * WORDS, 2), out(WORDS);
    sum<<<1, WORDS>>>(in, out);
    return out.at(100) == 6;
}
} // namespace stage_released_before_use
CASE(stage_released_before_use)

namespace more_bytes_expected_than_copied {
__global__ void fetch(const int *in, int *out) {
    __shared__ Stage s;
    s.start();
    if (threadIdx.x == 0) {
        expect(&s.full, fixed ? BYTES : 2 * BYTES);
        load_range(s.words, in, BYTES, &s.full);
    }
    wait(&s.full, 0); // expect: deadlock
    out[threadIdx.x] = s.words[threadIdx.x];
}
bool run() {
    Buffer<int> in(WORDS, 3), out(WORDS);
    fetch<<<1, WORDS>>>(in, out);
    return out.at(77) == 3;
}
} // namespace more_bytes_expected_than_copied
CASE(more_bytes_expected_than_copied)

namespace barrier_initialised_by_many {
__global__ void meet(int *out) {
    __shared__ Barrier all;
    init(&all, fixed ? 64 : 1 + threadIdx.x); // expect: race
    __syncthreads();
    *out = 1;
}
bool run() {
    Buffer<int> out(1);
    meet<<<1, 64>>>(out);
    return out.at(0) == 1;
}
} // namespace barrier_initialised_by_many
CASE(barrier_initialised_by_many)

namespace store_without_proxy_fence {
__global__ void fill(int *out) {
    __shared__ Stage s;
    s.words[threadIdx.x] = threadIdx.x; // expect: race
    if (fixed)
        fence_proxy();
    __syncthreads();
    if (threadIdx.x == 0) {
        store_range(out, s.words, BYTES); // expect: race
        wait_for_stores();
    }
}
bool run() {
    Buffer<int> out(WORDS);
    fill<<<1, WORDS>>>(out);
    return out.at(77) == 77;
}
} // namespace store_without_proxy_fence
CASE(store_without_proxy_fence)

namespace source_of_a_store_reused {
__global__ void fill(int *out) {
    __shared__ Stage s;
    for (int round = 0; round < 2; round++) {
        s.words[threadIdx.x] = round + threadIdx.x; // expect: race
        fence_proxy();
        __syncthreads();
        if (threadIdx.x == 0)
            store_range(out + round * WORDS, s.words, BYTES); // expect: race
        if (fixed || round)
            wait_for_stores();
        __syncthreads();
    }
}
bool run() {
    Buffer<int> out(2 * WORDS);
    fill<<<1, WORDS>>>(out);
    return out.at(WORDS + 5) == 6;
}
} // namespace source_of_a_store_reused
CASE(source_of_a_store_reused)

namespace range_past_the_end {
__global__ void fill(int *out, int bytes) {
    __shared__ Stage s;
    s.words[threadIdx.x] = 1;
    fence_proxy();
    __syncthreads();
    if (threadIdx.x == 0) {
        store_range(out, s.words, bytes); // expect: out-of-bounds
        wait_for_stores();
    }
}
bool run() {
    Buffer<int> out(100, 1);
    fill<<<1, WORDS>>>(out, fixed ? 400 : BYTES);
    return out.at(99) == 1;
}
} // namespace range_past_the_end
CASE(range_past_the_end)

namespace map_larger_than_its_tensor {
__global__ void fetch(const __grid_constant__ CUtensorMap map, float *out) {
    __shared__ alignas(1024) half tile[8 * 64];
    __shared__ Barrier full;
    init(&full, 1);
    expect(&full, sizeof tile);
    load_box(tile, &map, 0, 8, &full); // expect: out-of-bounds
    wait(&full, 0);
    *out = tile[0];
}
bool run() {
    Buffer<half> in(13 * 64, 2);
    Buffer<float> out(1);
    fetch<<<1, 1>>>(map_of(in, fixed ? 13 : 16, 64, 8), out);
    return out.at(0) == 2;
}
} // namespace map_larger_than_its_tensor
CASE(map_larger_than_its_tensor)

// As in Triton, the map lies in the same pool. An overrun that went ahead would spoil it.
namespace map_larger_than_its_region {
__global__ void fill(const CUtensorMap *map) {
    __shared__ alignas(1024) half tile[8 * 64];
    for (half &each : tile)
        each = 5;
    fence_proxy();
    for (int row : {8, 0}) {
        store_box(map, 0, row, tile); // expect: out-of-bounds
        wait_for_stores();
    }
}
bool run() {
    Buffer<half> pool(16 * 64, 0);
    CUtensorMap map = map_of(pool, fixed ? 13 : 16, 64, 8),
                *copy = (CUtensorMap *)&pool.data[13 * 64];
    nvtxMemVirtualRangeDesc_t whole = {2048, pool.data},
                              parts[] = {{13 * 128, pool.data}, {128, copy}};
    nvtxMemHeapDesc_t heap = {
        NVTX_EXT_COMPATID_MEM,         sizeof heap,  0,     NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR,
        NVTX_MEM_TYPE_VIRTUAL_ADDRESS, sizeof whole, &whole};
    nvtxMemRegionsRegisterBatch_t added = {NVTX_EXT_COMPATID_MEM,
                                           sizeof added,
                                           NVTX_MEM_TYPE_VIRTUAL_ADDRESS,
                                           nvtxMemHeapRegister(nullptr, &heap),
                                           2,
                                           sizeof *parts,
                                           parts};
    nvtxMemRegionsRegister(nullptr, &added);
    cudaMemcpy(copy, &map, sizeof map, cudaMemcpyDefault);
    fill<<<1, 1>>>(copy);
    return float(pool.at(9)) == 5;
}
} // namespace map_larger_than_its_region
CASE(map_larger_than_its_region)

namespace map_edited_without_its_fence {
__global__ void fill(CUtensorMap *map, half *other) {
    __shared__ alignas(1024) half tile[64];
    for (half &each : tile)
        each = 5;
    fence_proxy();
    // clang-format off
    PTX("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;" :: "l"(map), "l"(other)); // expect: race
    if (fixed)
        PTX("fence.proxy.tensormap::generic.release.gpu; fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" :: "l"(map));
    // clang-format on
    store_box(map, 0, 0, tile); // expect: race
    wait_for_stores();
}
bool run() {
    Buffer<half> first(64, 0), other(64, 0);
    Buffer<CUtensorMap> map(1, map_of(first, 1, 64, 1));
    fill<<<1, 1>>>(map, other);
    return float(other.at(9)) == 5;
}
} // namespace map_edited_without_its_fence
CASE(map_edited_without_its_fence)

namespace operand_overwritten_under_a_product {
__global__ void square(float *out) {
    __shared__ alignas(1024) half tile[64 * 64];
    float sums[32] = {};
    for (int round = 1; round <= 2; round++) {
        for (int i = threadIdx.x; i < 64 * 64; i += 128)
            tile[i] = round; // expect: race
        fence_proxy();
        __syncthreads();
        fence_products(sums);
        multiply(sums, descriptor(tile), descriptor(tile)); // expect: race
        commit_products();
        if (fixed)
            wait_for_products<0>(sums);
        __syncthreads();
    }
    wait_for_products<0>(sums);
    out[threadIdx.x] = sums[31];
}
bool run() {
    Buffer<float> out(128);
    square<<<1, 128>>>(out);
    return out.at(100) == 16 * (1 + 4);
}
} // namespace operand_overwritten_under_a_product
CASE(operand_overwritten_under_a_product)

namespace sums_read_under_a_product {
__global__ void square(float *out) {
    __shared__ alignas(1024) half tile[64 * 64];
    float sums[32] = {};
    for (int i = threadIdx.x; i < 64 * 64; i += 128)
        tile[i] = 2;
    fence_proxy();
    __syncthreads();
    fence_products(sums);
    multiply(sums, descriptor(tile), descriptor(tile)); // expect: race
    commit_products();
    if (fixed)
        wait_for_products<0>(sums);
    out[threadIdx.x] = sums[3]; // expect: race
    wait_for_products<0>(sums);
}
bool run() {
    Buffer<float> out(128);
    square<<<1, 128>>>(out);
    return out.at(100) == 64;
}
} // namespace sums_read_under_a_product
CASE(sums_read_under_a_product)

namespace operand_past_shared_memory {
__global__ void square(float *out, int count) {
    extern __shared__ __align__(1024) half tile[];
    float sums[32] = {};
    for (int i = threadIdx.x; i < count; i += 128)
        tile[i] = 2;
    fence_proxy();
    __syncthreads();
    fence_products(sums);
    multiply(sums, descriptor(tile), descriptor(tile)); // expect: out-of-bounds
    commit_products();
    wait_for_products<0>(sums);
    out[threadIdx.x] = sums[0];
}
bool run() {
    Buffer<float> out(128);
    const int count = fixed ? 64 * 64 : 56 * 64;
    square<<<1, 128, count * sizeof(half)>>>(out, count);
    return out.at(0) == 64;
}
} // namespace operand_past_shared_memory
CASE(operand_past_shared_memory)

namespace peer_read_after_a_block_barrier {
__global__ void __cluster_dims__(2) swap(int *out) {
    __shared__ int words[32];
    auto cluster = cooperative_groups::this_cluster();
    cluster.sync();
    words[threadIdx.x] = blockIdx.x + 1; // expect: race
    if (fixed)
        cluster.sync();
    __syncthreads();
    const int *peer = cluster.map_shared_rank(words, blockIdx.x ^ 1);
    out[blockIdx.x * 32 + threadIdx.x] = peer[threadIdx.x]; // expect: race, also: uninit
    cluster.sync();
}
bool run() {
    Buffer<int> out(64);
    swap<<<2, 32>>>(out);
    return out.at(5) == 2;
}
} // namespace peer_read_after_a_block_barrier
CASE(peer_read_after_a_block_barrier)

namespace peer_has_exited {
__global__ void __cluster_dims__(2) swap(int *out) {
    __shared__ int words[32];
    auto cluster = cooperative_groups::this_cluster();
    words[threadIdx.x] = blockIdx.x + 1;
    cluster.sync();
    const int *peer = cluster.map_shared_rank(words, blockIdx.x ^ 1);
    out[blockIdx.x * 32 + threadIdx.x] = peer[threadIdx.x]; // expect: use-after-scope
    if (fixed)
        cluster.sync();
}
bool run() {
    Buffer<int> out(64);
    swap<<<2, 32>>>(out);
    return out.at(5) == 2;
}
} // namespace peer_has_exited
CASE(peer_has_exited)

namespace past_the_end_of_a_peer {
__global__ void __cluster_dims__(2) peek(int *out, int index) {
    __shared__ int words[32];
    auto cluster = cooperative_groups::this_cluster();
    words[threadIdx.x] = 4;
    cluster.sync();
    const int *peer = cluster.map_shared_rank(words, blockIdx.x ^ 1);
    out[blockIdx.x * 32 + threadIdx.x] = peer[index]; // expect: out-of-bounds
    cluster.sync();
}
bool run() {
    Buffer<int> out(64);
    peek<<<2, 32>>>(out, fixed ? 31 : 32);
    return out.at(5) == 4;
}
} // namespace past_the_end_of_a_peer
CASE(past_the_end_of_a_peer)

namespace dependent_launch_does_not_wait {
__global__ void first(int *words) {
    cudaTriggerProgrammaticLaunchCompletion();
    words[threadIdx.x] = 6; // expect: race
}
__global__ void second(const int *words, int *out) {
    if (fixed)
        cudaGridDependencySynchronize();
    out[threadIdx.x] = words[threadIdx.x]; // expect: race
}
bool run() {
    Buffer<int> words(32, 0), out(32);
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, 32, 0, nullptr, &early, 1};
    first<<<1, 32>>>(words);
    cudaLaunchKernelEx(&config, second, words.data, out.data);
    return out.at(3) == 6;
}
} // namespace dependent_launch_does_not_wait
CASE(dependent_launch_does_not_wait)

namespace large_dependent_launch_does_not_wait {
enum { COUNT = 1 << 17 };
__global__ void first(int *words) {
    cudaTriggerProgrammaticLaunchCompletion();
    words[blockIdx.x * blockDim.x + threadIdx.x] = 6; // expect: race
}
__global__ void second(const int *words, int *out) {
    if (fixed)
        cudaGridDependencySynchronize();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = words[i]; // expect: race
}
bool run() {
    Buffer<int> words(COUNT, 0), out(COUNT);
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {COUNT / 256, 256, 0, nullptr, &early, 1};
    first<<<COUNT / 256, 256>>>(words);
    cudaLaunchKernelEx(&config, second, words.data, out.data);
    return out.at(3) == 6;
}
} // namespace large_dependent_launch_does_not_wait
CASE(large_dependent_launch_does_not_wait)

namespace dependent_launch_after_an_event_of_another_stream {
bool run() {
    Buffer<int> words(32, 0), out(32);
    cudaStream_t one, other;
    cudaEvent_t written;
    cudaStreamCreate(&one);
    cudaStreamCreate(&other);
    cudaEventCreate(&written);
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, 32, 0, other, &early, 1};
    dependent_launch_does_not_wait::first<<<1, 32, 0, one>>>(words);
    cudaEventRecord(written, one);
    cudaStreamWaitEvent(other, written);
    cudaLaunchKernelEx(&config, dependent_launch_does_not_wait::second, words.data, out.data);
    return !cudaStreamDestroy(one) && !cudaStreamDestroy(other) && !cudaEventDestroy(written) &&
           out.at(3) == 6;
}
} // namespace dependent_launch_after_an_event_of_another_stream
CASE(dependent_launch_after_an_event_of_another_stream)

namespace dependent_launch_after_a_host_wait {
bool run() {
    Buffer<int> words(32, 0), out(32);
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, 32, 0, nullptr, &early, 1};
    dependent_launch_does_not_wait::first<<<1, 32>>>(words);
    cudaDeviceSynchronize();
    cudaLaunchKernelEx(&config, dependent_launch_does_not_wait::second, words.data, out.data);
    return out.at(3) == 6;
}
} // namespace dependent_launch_after_a_host_wait
CASE(dependent_launch_after_a_host_wait)
