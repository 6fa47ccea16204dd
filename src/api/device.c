#include "api/device.h"

#include "api/array/array.h"

#include <stdio.h>

static unsigned needed_architecture = DEFAULT_ARCHITECTURE;

int device_count(void) {
    return (int)settings_get()->devices;
}

uint64_t device_memory(void) {
    return settings_get()->device_memory;
}

unsigned device_architecture(void) {
    return settings_get()->architecture ?: needed_architecture;
}

void device_require_architecture(unsigned needed) {
    needed_architecture = MAX(needed_architecture, needed);
}

// The figures of the real GPUs of each architecture.
int device_max_shared(void) {
    unsigned architecture = device_architecture();
    int kibibytes = architecture < 70                          ? 48
                    : architecture < 75                        ? 96
                    : architecture < 80                        ? 64
                    : architecture == 80 || architecture == 87 ? 163
                    : architecture < 90 || architecture >= 120 ? 99
                                                               : 227;
    // Code that chose sm_86 or sm_89 for its instructions may be meant for any later GPU.
    return (settings_get()->architecture ? kibibytes : MAX(kibibytes, 163)) << 10;
}

status device_check(int ordinal) {
    if (ordinal >= 0 && ordinal < device_count())
        return cudaSuccess;
    return call_fail(cudaErrorInvalidDevice,
                     "there is no device %d; warpcheck provides %d, and --devices changes that",
                     ordinal, device_count());
}

status device_check_location(CUmemLocation location) {
    if (location.type < CU_MEM_LOCATION_TYPE_DEVICE ||
        location.type > CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)
        return call_fail(cudaErrorInvalidValue, "%d is not a type of location", location.type);
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? device_check(location.id) : cudaSuccess;
}

CUuuid device_uuid(int ordinal) {
    CUuuid uuid;
    snprintf(uuid.bytes, sizeof uuid.bytes, "warpcheck-gpu-%x", ordinal & 0xf);
    return uuid;
}

// Anything that is not listed is 0, which for a feature means that it is absent.
// clang-format off
#define PROPERTIES(X) /* attribute, field of cudaDeviceProp, value */ \
    X(MaxThreadsPerBlock, maxThreadsPerBlock, MAX_BLOCK_THREADS) \
    X(MaxBlockDimX, maxThreadsDim[0], MAX_BLOCK_THREADS) \
    X(MaxBlockDimY, maxThreadsDim[1], MAX_BLOCK_THREADS) \
    X(MaxBlockDimZ, maxThreadsDim[2], DEVICE_MAX_BLOCK_DEPTH) \
    X(MaxGridDimX, maxGridSize[0], INT32_MAX) \
    X(MaxGridDimY, maxGridSize[1], DEVICE_MAX_GRID_SIDE) \
    X(MaxGridDimZ, maxGridSize[2], DEVICE_MAX_GRID_SIDE) \
    X(MaxSharedMemoryPerBlock, sharedMemPerBlock, DEVICE_DEFAULT_SHARED) \
    X(MaxSharedMemoryPerBlockOptin, sharedMemPerBlockOptin, device_max_shared()) \
    X(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor, device_max_shared() + RESERVED_SHARED_BYTES) \
    X(ReservedSharedMemoryPerBlock, reservedSharedMemPerBlock, RESERVED_SHARED_BYTES) \
    X(TotalConstantMemory, totalConstMem, 1 << 16) \
    X(WarpSize, warpSize, WARP_SIZE) \
    X(MaxPitch, memPitch, INT32_MAX) \
    X(MaxRegistersPerBlock, regsPerBlock, 1 << 16) \
    X(MaxRegistersPerMultiprocessor, regsPerMultiprocessor, 1 << 16) \
    X(TextureAlignment, textureAlignment, DEVICE_PITCH_ALIGNMENT) \
    X(TexturePitchAlignment, texturePitchAlignment, 32) \
    X(SurfaceAlignment, surfaceAlignment, DEVICE_PITCH_ALIGNMENT) \
    X(MultiProcessorCount, multiProcessorCount, DEVICE_MULTIPROCESSORS) \
    X(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor, DEVICE_THREADS_PER_MULTIPROCESSOR) \
    X(MaxBlocksPerMultiprocessor, maxBlocksPerMultiProcessor, DEVICE_BLOCKS_PER_MULTIPROCESSOR) \
    X(ComputeCapabilityMajor, major, (int)device_architecture() / 10) \
    X(ComputeCapabilityMinor, minor, (int)device_architecture() % 10) \
    X(GlobalMemoryBusWidth, memoryBusWidth, 5120) \
    X(L2CacheSize, l2CacheSize, 4 << 20) \
    X(MaxPersistingL2CacheSize, persistingL2CacheMaxSize, 3 << 20) \
    X(MaxAccessPolicyWindowSize, accessPolicyMaxWindowSize, 128 << 20) \
    X(AsyncEngineCount, asyncEngineCount, 2) \
    X(PciBusId, pciBusID, ordinal) \
    X(CanMapHostMemory, canMapHostMemory, 1) \
    X(ConcurrentKernels, concurrentKernels, 1) \
    X(UnifiedAddressing, unifiedAddressing, 1) \
    X(StreamPrioritiesSupported, streamPrioritiesSupported, 1) \
    X(GlobalL1CacheSupported, globalL1CacheSupported, 1) \
    X(LocalL1CacheSupported, localL1CacheSupported, 1) \
    X(ManagedMemory, managedMemory, 1) \
    X(ConcurrentManagedAccess, concurrentManagedAccess, 1) \
    X(ComputePreemptionSupported, computePreemptionSupported, 1) \
    X(CanUseHostPointerForRegisteredMem, canUseHostPointerForRegisteredMem, 1) \
    X(HostRegisterSupported, hostRegisterSupported, 1) \
    X(HostRegisterReadOnlySupported, hostRegisterReadOnlySupported, 1) \
    TEXTURE_LIMITS(X) \
    X(ClusterLaunch, clusterLaunch, device_architecture() >= 90) \
    X(CooperativeLaunch, cooperativeLaunch, 1) \
    X(MemoryPoolsSupported, memoryPoolsSupported, 1)
// clang-format on

#define AS_CASE(attribute, field, value) \
    case cudaDevAttr##attribute:         \
        return value;
#define AS_ASSIGNMENT(attribute, field, value) properties->field = value;

static int attribute_value(int attribute, int ordinal) {
    enum { KILOHERTZ = 1000000 }; // one clock tick is one nanosecond
    switch (attribute) {
        PROPERTIES(AS_CASE)
    case cudaDevAttrClockRate:
    case cudaDevAttrMemoryClockRate: return KILOHERTZ;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio: return 2;
    case cudaDevAttrMaxTexture1DLinearWidth: return BUFFER_MAX_WIDTH;
    case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED: return device_architecture() >= 90;
    case cudaDevAttrGpuOverlap:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR: return 1;
    default: return 0;
    }
}

status device_attribute(int *value, int attribute, int ordinal) {
    TRY(device_check(ordinal));
    if (attribute <= 0 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return call_fail(cudaErrorInvalidValue, "there is no attribute number %d", attribute);
    return ANSWER(value, attribute_value(attribute, ordinal));
}

status device_properties(struct cudaDeviceProp *properties, int ordinal) {
    TRY(device_check(ordinal));
    if (!properties)
        return call_fail_null("properties");
    *properties = (struct cudaDeviceProp){DEVICE_NAME, .totalGlobalMem = device_memory()};
    properties->uuid = device_uuid(ordinal);
    PROPERTIES(AS_ASSIGNMENT)
    return cudaSuccess;
}

status device_peer_attribute(int *value, int attribute, int ordinal, int peer) {
    TRY(device_check(ordinal) ?: device_check(peer));
    if (ordinal == peer)
        return call_fail(cudaErrorInvalidDevice, "a device is not its own peer");
    if (attribute < cudaDevP2PAttrPerformanceRank ||
        attribute > cudaDevP2PAttrOnlyPartialNativeAtomicSupported)
        return call_fail(cudaErrorInvalidValue, "there is no attribute number %d", attribute);
    return ANSWER(value, attribute >= cudaDevP2PAttrAccessSupported &&
                             attribute <= cudaDevP2PAttrCudaArrayAccessSupported);
}

status device_by_bus_id(int *ordinal, const char *text) {
    const char *last_colon = text ? strrchr(text, ':') : NULL, *bus = text;
    if (!last_colon)
        return call_fail(cudaErrorInvalidValue, "the id is not of the form [domain:]bus:device");
    if (strchr(text, ':') != last_colon)
        bus = strchr(text, ':') + 1;
    int found = (int)MIN(strtoul(bus, NULL, 16), INT32_MAX);
    return device_check(found) ?: ANSWER(ordinal, found);
}

status device_bus_id(char *text, int size, int ordinal) {
    TRY(device_check(ordinal));
    if (!text || size <= 0)
        return call_fail(cudaErrorInvalidValue, "there is no room for the answer");
    snprintf(text, (size_t)size, "0000:%02X:00.0", ordinal);
    return cudaSuccess;
}
