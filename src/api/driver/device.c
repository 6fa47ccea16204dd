// The driver's entry points for the device and its contexts.
#include "api/device.h"

#include "api/context.h"
#include "api/graph/capture.h"

#include <stdio.h>

CUresult cuInit(unsigned flags) {
    return (CUresult)CALL(LAYER_DRIVER, NEEDS_NOTHING, context_init_driver(flags));
}

CUresult cuDriverGetVersion(int *version) {
    return (CUresult)CALL(LAYER_DRIVER, NEEDS_NOTHING, ANSWER(version, CUDA_VERSION));
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    return name && (*name = status_name((status)error, LAYER_DRIVER)) ? CUDA_SUCCESS
                                                                      : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    CUresult result = cuGetErrorName(error, text);
    if (!result && status_description((status)error))
        *text = status_description((status)error);
    return result;
}

CUresult cuDeviceGetCount(int *count) {
    return DRIVER_QUERY(ANSWER(count, device_count()));
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    return DRIVER_QUERY(device_check(ordinal) ?: ANSWER(device, ordinal));
}

static status copy_name(char *name, int size) {
    if (!name || size <= 0)
        return call_fail(cudaErrorInvalidValue, "there is no room for the answer");
    snprintf(name, (size_t)size, DEVICE_NAME);
    return cudaSuccess;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    return DRIVER_QUERY(device_check(device) ?: copy_name(name, size));
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    return DRIVER_QUERY(device_check(device) ?: ANSWER(uuid, device_uuid(device)));
}

CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice device) {
    return DRIVER_QUERY(device_bus_id(text, size, device));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    return DRIVER_QUERY(device_check(device) ?: ANSWER(bytes, device_memory()));
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    return DRIVER_QUERY(device_attribute(value, attribute, device));
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
    return DRIVER_QUERY(device_attribute(major, cudaDevAttrComputeCapabilityMajor, device)
                            ?: device_attribute(minor, cudaDevAttrComputeCapabilityMinor, device));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    return DRIVER_QUERY(device_check(device) ?: context_retain_primary(context, device));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    return DRIVER_QUERY(device_check(device) ?: context_release_primary(device));
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    return DRIVER_QUERY(device_check(device) ?: context_reset(device));
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
    return DRIVER_QUERY(device_check(device) ?: context_set_flags(context_primary(device), flags));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active) {
    return DRIVER_QUERY(device_check(device) ?: ANSWER(flags, context_flags(context_primary(device))) ?: ANSWER(is_active, context_primary_is_active(device)));
}

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                     CUdevice device) {
    (void)parameters;
    return DRIVER_QUERY(device_check(device) ?: context_create(context, flags, device));
}

EXPORT CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    return cuCtxCreate(context, NULL, flags, device);
}

CUresult cuCtxDestroy(CUcontext context) {
    return DRIVER_QUERY(context_destroy(context));
}

CUresult cuCtxDetach(CUcontext context) {
    return DRIVER_QUERY(context_detach(context));
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    return DRIVER_QUERY(ANSWER(context, context_current()));
}

CUresult cuCtxSetCurrent(CUcontext context) {
    return DRIVER_QUERY(context_set_current(context));
}

CUresult cuCtxPushCurrent(CUcontext context) {
    return DRIVER_QUERY(context_push(context));
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    return DRIVER_QUERY(context_pop(context));
}

// Libraries ask this to learn whether there is a context.
CUresult cuCtxGetDevice(CUdevice *device) {
    return DRIVER_QUERY(context_current() ? context_device_of(context_current(), device)
                                          : call_fail_quietly(cudaErrorDeviceUninitialized));
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext context) {
    return context ? DRIVER_QUERY(context_device_of(context, device)) : cuCtxGetDevice(device);
}

CUresult cuCtxSynchronize(void) {
    return DRIVER_CALL(stream_synchronize_device());
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
    int device = 0;
    return context ? DRIVER_QUERY(context_device_of(context, &device) ?: capture_admit_device(device) ?: stream_drain_device(device)) : cuCtxSynchronize();
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
    return DRIVER_CALL(context_get_limit(limit, value));
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    return DRIVER_CALL(context_set_limit(limit, value));
}

CUresult cuCtxGetFlags(unsigned *flags) {
    return DRIVER_CALL(ANSWER(flags, context_flags(context_current())));
}

CUresult cuCtxSetFlags(unsigned flags) {
    return DRIVER_CALL(context_set_flags(context_current(), flags));
}

// Handles are never reused, so one serves as an id.
CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    CUcontext meant = context ? context : context_current();
    return DRIVER_QUERY(context_device_of(meant, &(int){0}) ?: ANSWER(id, (uintptr_t)meant));
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned *version) {
    enum { CONTEXT_API_VERSION = 3020 };
    return DRIVER_QUERY(context_device_of(context ? context : context_current(), &(int){0})
                            ?: ANSWER(version, CONTEXT_API_VERSION));
}

// Caches, banks and profilers affect only speed.
CUresult cuCtxSetCacheConfig(CUfunc_cache preference) {
    return DRIVER_CALL((context_cache_preference = preference, cudaSuccess));
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *preference) {
    return DRIVER_CALL(ANSWER(preference, context_cache_preference));
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig banks UNUSED) {
    return DRIVER_CALL(cudaSuccess);
}

CUresult cuCtxGetSharedMemConfig(CUsharedconfig *banks) {
    return DRIVER_CALL(ANSWER(banks, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE));
}

CUresult cuCtxResetPersistingL2Cache(void) {
    return DRIVER_CALL(cudaSuccess);
}

EXPORT CUresult cuProfilerStart(void) {
    return DRIVER_CALL(cudaSuccess);
}

EXPORT CUresult cuProfilerStop(void) {
    return DRIVER_CALL(cudaSuccess);
}

CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *text) {
    return DRIVER_QUERY(device_by_bus_id(device, text));
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    return DRIVER_QUERY(device_check(device) ?: device_check(peer) ?: ANSWER(can, device != peer));
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice peer) {
    return DRIVER_QUERY(device_peer_attribute(value, attribute, device, peer));
}

CUresult cuCtxEnablePeerAccess(CUcontext context, unsigned flags) {
    int peer = 0;
    return DRIVER_CALL(context_device_of(context, &peer)
                           ?: context_set_peer_access(peer, true, flags));
}

CUresult cuCtxDisablePeerAccess(CUcontext context) {
    int peer = 0;
    return DRIVER_CALL(context_device_of(context, &peer)
                           ?: context_set_peer_access(peer, false, 0));
}
