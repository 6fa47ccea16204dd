// The driver's entry points for the device and its contexts.
#include "api/device.h"

#include "api/context.h"
#include "api/stream.h"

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
    return DRIVER_QUERY(ANSWER(count, 1));
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    return DRIVER_QUERY(device_check(ordinal) ?: ANSWER(device, 0));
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
    CUuuid answer;
    memcpy(answer.bytes, DEVICE_UUID, sizeof answer.bytes);
    return DRIVER_QUERY(device_check(device) ?: ANSWER(uuid, answer));
}

CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice device) {
    return DRIVER_QUERY(device_bus_id(text, size, device));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    return DRIVER_QUERY(device_check(device) ?: ANSWER(bytes, DEVICE_MEMORY));
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    return DRIVER_QUERY(device_attribute(value, attribute, device));
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
    return DRIVER_QUERY(device_attribute(major, cudaDevAttrComputeCapabilityMajor, device)
                            ?: device_attribute(minor, cudaDevAttrComputeCapabilityMinor, device));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    return DRIVER_QUERY(device_check(device) ?: context_retain_primary(context));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    return DRIVER_QUERY(device_check(device) ?: context_release_primary());
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    return DRIVER_QUERY(device_check(device) ?: context_reset());
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
    return DRIVER_QUERY(device_check(device) ?: (context_flags = flags, cudaSuccess));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active) {
    return DRIVER_QUERY(device_check(device) ?: ANSWER(flags, context_flags) ?: ANSWER(is_active, context_primary_is_active()));
}

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                     CUdevice device) {
    (void)parameters, (void)flags;
    return DRIVER_QUERY(device_check(device) ?: context_create(context));
}

EXPORT CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    return cuCtxCreate(context, NULL, flags, device);
}

CUresult cuCtxDestroy(CUcontext context) {
    return DRIVER_QUERY(context_destroy(context));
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
    return DRIVER_QUERY(context_current() ? ANSWER(device, 0)
                                          : call_fail_quietly(cudaErrorDeviceUninitialized));
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext context) {
    return context ? DRIVER_QUERY(ANSWER(device, 0)) : cuCtxGetDevice(device);
}

CUresult cuCtxSynchronize(void) {
    return DRIVER_CALL(stream_synchronize_device());
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
    (void)context;
    return cuCtxSynchronize();
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
    return DRIVER_CALL(context_get_limit(limit, value));
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    return DRIVER_CALL(context_set_limit(limit, value));
}
