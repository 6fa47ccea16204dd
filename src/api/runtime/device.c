// The runtime's entry points for the device, errors and versions.
#include "api/device.h"

#include "api/context.h"
#include "api/process.h"
#include "api/stream.h"

static status last_error(bool clears) {
    status result = process_has_shut_down() ? cudaErrorCudartUnloading : call_last_error;
    if (clears)
        call_last_error = cudaSuccess;
    return result;
}

cudaError_t cudaGetLastError(void) {
    return last_error(true);
}

cudaError_t cudaPeekAtLastError(void) {
    return last_error(false);
}

const char *cudaGetErrorName(cudaError_t error) {
    return status_name(error, LAYER_RUNTIME) ? status_name(error, LAYER_RUNTIME)
                                             : "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error) {
    return status_description(error) ? status_description(error) : cudaGetErrorName(error);
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    return CALL(LAYER_RUNTIME, NEEDS_NOTHING, ANSWER(version, CUDART_VERSION));
}

cudaError_t cudaDriverGetVersion(int *version) {
    return CALL(LAYER_RUNTIME, NEEDS_NOTHING, ANSWER(version, CUDA_VERSION));
}

cudaError_t cudaGetDeviceCount(int *count) {
    return CALL(LAYER_RUNTIME, NEEDS_NOTHING, ANSWER(count, 1));
}

cudaError_t cudaGetDevice(int *device) {
    return RUNTIME_QUERY(ANSWER(device, 0));
}

cudaError_t cudaSetDevice(int device) {
    return RUNTIME_CALL(device_check(device));
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
    (void)device_flags, (void)flags;
    return RUNTIME_CALL(device_check(device));
}

cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *wanted) {
    (void)wanted;
    return RUNTIME_QUERY(ANSWER(device, 0));
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    return RUNTIME_QUERY(device_properties(properties, device));
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    return RUNTIME_QUERY(device_attribute(value, attribute, device));
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device) {
    return RUNTIME_QUERY(device_bus_id(text, size, device));
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer) {
    return RUNTIME_QUERY(device || peer ? device_check(device ? device : peer) : ANSWER(can, 0));
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
    return RUNTIME_QUERY((context_flags = flags, cudaSuccess));
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
    return RUNTIME_QUERY(ANSWER(flags, context_flags | cudaDeviceMapHost));
}

cudaError_t cudaDeviceSynchronize(void) {
    return RUNTIME_CALL(stream_synchronize_device());
}

cudaError_t cudaDeviceReset(void) {
    return RUNTIME_QUERY(context_reset());
}

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit) {
    return RUNTIME_CALL(context_get_limit(limit, value));
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
    return RUNTIME_CALL(context_set_limit(limit, value));
}

// Caches, banks and profilers affect only speed.
static enum cudaFuncCache cache_preference;

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache preference) {
    return RUNTIME_CALL((cache_preference = preference, cudaSuccess));
}

cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *preference) {
    return RUNTIME_CALL(ANSWER(preference, cache_preference));
}

cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig banks) {
    (void)banks;
    return RUNTIME_CALL(cudaSuccess);
}

cudaError_t cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *banks) {
    return RUNTIME_CALL(ANSWER(banks, cudaSharedMemBankSizeFourByte));
}

cudaError_t cudaCtxResetPersistingL2Cache(void) {
    return RUNTIME_CALL(cudaSuccess);
}

EXPORT cudaError_t cudaProfilerStart(void) {
    return RUNTIME_CALL(cudaSuccess);
}

EXPORT cudaError_t cudaProfilerStop(void) {
    return RUNTIME_CALL(cudaSuccess);
}
