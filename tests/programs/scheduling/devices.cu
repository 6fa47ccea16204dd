// Two devices, and memory that not every kernel may use.
#include "common.cuh"

#include <cuda.h>

__global__ void set(int *cell, int value) {
    *cell = value;
}

namespace peer_access_must_be_enabled {
__global__ void fetch(const int *from, int *to) {
    *to = *from; // expect: out-of-bounds
}
bool run() {
    Buffer<int> far(1, 9);
    cudaSetDevice(1);
    Buffer<int> near(1);
    if (fixed)
        cudaDeviceEnablePeerAccess(0, 0);
    fetch<<<1, 1>>>(far, near);
    cudaPointerAttributes attributes;
    cudaPointerGetAttributes(&attributes, near.data);
    return near.at(0) == 9 && attributes.device == 1;
}
} // namespace peer_access_must_be_enabled
CASE(peer_access_must_be_enabled)

namespace each_device_has_its_own_default_stream {
__global__ void bump(int *cell) {
    ++*cell; // expect: race
}
bool run() {
    Buffer<int> cell(1, 0);
    cudaEvent_t done;
    cudaEventCreate(&done);
    bump<<<1, 1>>>(cell);
    cudaEventRecord(done);
    cudaSetDevice(1);
    cudaDeviceEnablePeerAccess(0, 0);
    cudaDeviceSynchronize();
    if (fixed)
        cudaStreamWaitEvent(nullptr, done);
    bump<<<1, 1>>>(cell);
    return cell.at(0) == 2;
}
} // namespace each_device_has_its_own_default_stream
CASE(each_device_has_its_own_default_stream)

namespace peer_copy_waits_for_both {
bool run() {
    Buffer<int> first(1);
    set<<<1, 1>>>(first, 5);
    cudaSetDevice(1);
    Buffer<int> second(1);
    set<<<1, 1>>>(second, 6);
    cudaMemcpyPeer(second, 1, first, 0, 4);
    cudaSetDevice(0);
    set<<<1, 1>>>(first, 7);
    return first.at(0) == 7 && second.at(0) == 5;
}
} // namespace peer_copy_waits_for_both
CASE(peer_copy_waits_for_both)

namespace variables_and_resets_stay_apart {
__device__ int counter = 10;
__global__ void bump() {
    counter++;
}
int read() {
    int value = 0;
    cudaMemcpyFromSymbol(&value, counter, 4);
    return value;
}
bool run() {
    Buffer<int> kept(1 << 20, 3);
    size_t free_first, free_second, total;
    cudaMemGetInfo(&free_first, &total);
    bump<<<1, 1>>>();
    cudaSetDevice(1);
    cudaMemGetInfo(&free_second, &total);
    bump<<<1, 1>>>(), bump<<<1, 1>>>();
    bool is_right = read() == 12 && free_second - free_first == 4 << 20;
    cudaDeviceReset();
    is_right &= read() == 10;
    cudaSetDevice(0);
    return is_right && read() == 11 && kept.at(5) == 3;
}
} // namespace variables_and_resets_stay_apart
CASE(variables_and_resets_stay_apart)

namespace stream_of_another_device {
bool run() {
    Buffer<int> cell(1, 0);
    Stream stream(cudaStreamDefault);
    cudaSetDevice(fixed ? 0 : 1);
    set<<<1, 1, 0, stream>>>(cell, 1); // expect: api-error
    return cell.at(0) == 1;
}
} // namespace stream_of_another_device
CASE(stream_of_another_device)

namespace pool_needs_its_own_access {
__global__ void clear(int *cell) {
    *cell = 0; // expect: out-of-bounds
}
bool run() {
    cudaMemPool_t pool;
    cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
    int *cell;
    cudaDeviceGetDefaultMemPool(&pool, 0);
    if (fixed)
        cudaMemPoolSetAccess(pool, &access, 1);
    cudaSetDevice(1);
    cudaDeviceEnablePeerAccess(0, 0);
    cudaMallocFromPoolAsync(&cell, 4, pool, nullptr);
    clear<<<1, 1>>>(cell);
    return cudaFreeAsync(cell, nullptr) == cudaSuccess;
}
} // namespace pool_needs_its_own_access
CASE(pool_needs_its_own_access)

namespace mapped_memory {
constexpr size_t GRANULE = 2 << 20, WORDS = GRANULE / 4;
__global__ void use(int *range, size_t far, size_t near) {
    range[near] = range[near] + 4; // expect: uninit
    range[far] = 1;                // expect: out-of-bounds
}
bool run() {
    CUmemAllocationProp p = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {p.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr range;
    int value = 0;
    cudaFree(nullptr);
    cuMemAddressReserve(&range, 3 * GRANULE, 0, 0, 0);
    cuMemCreate(&handle, GRANULE, &p, 0);
    cuMemMap(range, GRANULE, 0, handle, 0);
    cuMemSetAccess(range, GRANULE, &access, 1);
    set<<<1, 1>>>((int *)range, 4);
    use<<<1, 1>>>((int *)range, WORDS - fixed, !fixed);
    cudaDeviceSynchronize();
    cuMemUnmap(range, GRANULE);
    cuMemMap(range + 2 * GRANULE, GRANULE, 0, handle, 0);
    cuMemRelease(handle);
    cuMemSetAccess(range + 2 * GRANULE, GRANULE, &access, 1);
    cuMemcpyDtoH(&value, range + 2 * GRANULE, 4);
    cuMemUnmap(range + 2 * GRANULE, GRANULE);
    return cuMemAddressFree(range, 3 * GRANULE) == CUDA_SUCCESS && value == 8;
}
} // namespace mapped_memory
CASE(mapped_memory)

static bool describe() {
    cudaDeviceProp p;
    int count;
    void *too_much;
    cudaGetDeviceCount(&count);
    cudaGetDeviceProperties(&p, count - 1);
    printf("%d of sm_%d%d, %zu bytes, %zu shared\n", count, p.major, p.minor, p.totalGlobalMem,
           p.sharedMemPerBlockOptin);
    return cudaMalloc(&too_much, p.totalGlobalMem + 1) == cudaErrorMemoryAllocation;
}
static const Case description("describe", describe);

namespace box_is_copied_to_a_peer {
bool run() {
    Buffer<int> far(4 * 3 * 2, 0);
    set<<<1, 1>>>(far + (1 * 3 + 2) * 4 + 3, 7);
    cudaSetDevice(1);
    Buffer<int> near(2 * 2 * 2, 1);
    cudaMemcpy3DPeerParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(far, 16, 16, 3);
    copy.srcPos = make_cudaPos(8, 1, 0);
    copy.dstPtr = make_cudaPitchedPtr(near, 8, 8, 2);
    copy.dstDevice = 1;
    copy.extent = make_cudaExtent(8, 2, fixed ? 2 : 3);
    cudaMemcpy3DPeer(&copy); // expect: api-error
    return near.at(6) == 0 && near.at(7) == 7;
}
} // namespace box_is_copied_to_a_peer
CASE(box_is_copied_to_a_peer)

namespace batch_of_copies_is_work_in_its_stream {
__global__ void add(const int *from, int *to) {
    *to += *from; // expect: race
}
bool run() {
    Buffer<int> two(1, 2), three(1, 3), first(1, 0), second(1, 0);
    Stream stream, other;
    void *targets[] = {first.data, second.data};
    const void *sources[] = {two.data, three.data};
    size_t sizes[] = {4, 4}, start = 0;
    cudaMemcpyAttributes how = {cudaMemcpySrcAccessOrderStream};
    cudaMemcpyBatchAsync(targets, sources, sizes, 2, &how, &start, 1, stream); // expect: race
    add<<<1, 1, 0, fixed ? stream.handle : other.handle>>>(first, second);
    cudaDeviceSynchronize();
    return second.at(0) == 5;
}
} // namespace batch_of_copies_is_work_in_its_stream
CASE(batch_of_copies_is_work_in_its_stream)

namespace atomics_of_two_devices {
__global__ void count(int *total) {
    fixed ? atomicAdd_system(total, 1) : atomicAdd(total, 1); // expect: race
}
bool run() {
    int *total = nullptr;
    cudaMallocManaged(&total, sizeof *total);
    *total = 0;
    for (int device = 0; device < 2; device++) {
        cudaSetDevice(device);
        count<<<2, 2>>>(total);
    }
    return !cudaFree(total);
}
} // namespace atomics_of_two_devices
CASE(atomics_of_two_devices)
