// The runtime's entry points for the device, errors and versions.
#include "api/device.h"

#include "api/context.h"
#include "api/process.h"
#include "api/stream/stream.h"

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
    return CALL(LAYER_RUNTIME, NEEDS_NOTHING, ANSWER(count, device_count()));
}

cudaError_t cudaGetDevice(int *device) {
    return RUNTIME_QUERY(ANSWER(device, context_device()));
}

cudaError_t cudaSetDevice(int device) {
    return RUNTIME_QUERY(context_select_device(device) ?: process_admit(NEEDS_CONTEXT)
 ?: context_admit(LAYER_RUNTIME, NEEDS_CONTEXT));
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
    return RUNTIME_QUERY(device_check(device) ?: device_check(peer) ?: ANSWER(can, device != peer));
}

cudaError_t cudaDeviceGetP2PAttribute(int *value, enum cudaDeviceP2PAttr attribute, int device,
                                      int peer) {
    return RUNTIME_QUERY(device_peer_attribute(value, attribute, device, peer));
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
    return RUNTIME_CALL(context_set_peer_access(peer, true, flags));
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
    return RUNTIME_CALL(context_set_peer_access(peer, false, 0));
}

cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *text) {
    return RUNTIME_QUERY(device_by_bus_id(device, text));
}

static status choose_among(const int *devices, int count) {
    if (count < 0 || (count && !devices))
        return call_fail(cudaErrorInvalidValue, "the list is not valid");
    for (int i = 0; i < count; i++)
        TRY(device_check(devices[i]));
    return count && !context_current() ? context_select_device(devices[0]) : cudaSuccess;
}

cudaError_t cudaSetValidDevices(int *devices, int count) {
    return RUNTIME_QUERY(choose_among(devices, count));
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
    return RUNTIME_QUERY(context_set_flags(context_primary(context_device()), flags));
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
    return RUNTIME_QUERY(
        ANSWER(flags, context_flags(context_primary(context_device())) | cudaDeviceMapHost));
}

cudaError_t cudaDeviceSynchronize(void) {
    return RUNTIME_CALL(stream_synchronize_device());
}

cudaError_t cudaDeviceReset(void) {
    return RUNTIME_QUERY(context_reset(context_device()));
}

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit) {
    return RUNTIME_CALL(context_get_limit(limit, value));
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
    return RUNTIME_CALL(context_set_limit(limit, value));
}

// Caches, banks and profilers affect only speed.
cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache preference) {
    return RUNTIME_CALL((context_cache_preference = preference, cudaSuccess));
}

cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *preference) {
    return RUNTIME_CALL(ANSWER(preference, context_cache_preference));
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
