#include "api/device.h"

#include <stdio.h>

const char DEVICE_UUID[16] = "warpcheck-gpu-0";

static unsigned architecture = 80;

unsigned device_architecture(void) {
    return architecture;
}

void device_require_architecture(unsigned needed) {
    architecture = MAX(architecture, needed);
}

int device_max_shared(void) {
    return (architecture >= 90 ? 227 : 163) << 10;
}

status device_check(int ordinal) {
    return ordinal ? call_fail(cudaErrorInvalidDevice,
                               "there is no device %d; the only one is device 0", ordinal)
                   : cudaSuccess;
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
    X(ComputeCapabilityMajor, major, (int)architecture / 10) \
    X(ComputeCapabilityMinor, minor, (int)architecture % 10) \
    X(GlobalMemoryBusWidth, memoryBusWidth, 5120) \
    X(L2CacheSize, l2CacheSize, 4 << 20) \
    X(AsyncEngineCount, asyncEngineCount, 2) \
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
    X(CooperativeLaunch, cooperativeLaunch, 1) \
    X(MemoryPoolsSupported, memoryPoolsSupported, 1)
// clang-format on

#define AS_CASE(attribute, field, value) \
    case cudaDevAttr##attribute:         \
        return value;
#define AS_ASSIGNMENT(attribute, field, value) properties->field = value;

static int attribute_value(int attribute) {
    enum { KILOHERTZ = 1000000 }; // one clock tick is one nanosecond
    switch (attribute) {
        PROPERTIES(AS_CASE)
    case cudaDevAttrClockRate:
    case cudaDevAttrMemoryClockRate: return KILOHERTZ;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio: return 2;
    case cudaDevAttrGpuOverlap: return 1;
    default: return 0;
    }
}

status device_attribute(int *value, int attribute, int ordinal) {
    TRY(device_check(ordinal));
    if (attribute <= 0 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return call_fail(cudaErrorInvalidValue, "there is no attribute number %d", attribute);
    return ANSWER(value, attribute_value(attribute));
}

status device_properties(struct cudaDeviceProp *properties, int ordinal) {
    TRY(device_check(ordinal));
    if (!properties)
        return call_fail_null("properties");
    *properties = (struct cudaDeviceProp){DEVICE_NAME, .totalGlobalMem = DEVICE_MEMORY};
    memcpy(properties->uuid.bytes, DEVICE_UUID, sizeof DEVICE_UUID);
    PROPERTIES(AS_ASSIGNMENT)
    return cudaSuccess;
}

uint64_t device_free_memory(void) {
    return DEVICE_MEMORY - memory_in_use(OBJECT_DEVICE) - memory_in_use(OBJECT_ARRAY);
}

status device_memory_info(size_t *free_bytes, size_t *total_bytes) {
    if (free_bytes)
        *free_bytes = device_free_memory();
    if (total_bytes)
        *total_bytes = DEVICE_MEMORY;
    return cudaSuccess;
}

status device_bus_id(char *text, int size, int ordinal) {
    TRY(device_check(ordinal));
    if (!text || size <= 0)
        return call_fail(cudaErrorInvalidValue, "there is no room for the answer");
    snprintf(text, (size_t)size, "0000:00:00.0");
    return cudaSuccess;
}
