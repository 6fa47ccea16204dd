// The names and descriptions of error codes.
#include "api/call.h"

struct named_code {
    int code;
    const char *name;
};

#define STATUS(id) {id, #id},
static const struct named_code RUNTIME_NAMES[] = {
#include "runtime_statuses.inc"
};
static const struct named_code DRIVER_NAMES[] = {
#include "driver_statuses.inc"
};

const char *status_name(status code, enum api_layer layer) {
    const struct named_code *names = layer == LAYER_RUNTIME ? RUNTIME_NAMES : DRIVER_NAMES;
    size_t count = layer == LAYER_RUNTIME ? COUNT_OF(RUNTIME_NAMES) : COUNT_OF(DRIVER_NAMES);
    for (size_t i = 0; i < count; i++)
        if (names[i].code == (int)code)
            return names[i].name;
    return NULL;
}

// Programs print these and scripts match them, so the codes that we return read as on hardware.
const char *status_description(status code) {
    switch (code) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInitializationError: return "initialization error";
    case cudaErrorCudartUnloading: return "driver shutting down";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidPitchValue: return "invalid pitch argument";
    case cudaErrorInvalidSymbol: return "invalid device symbol";
    case cudaErrorInvalidMemcpyDirection: return "invalid copy direction for memcpy";
    case cudaErrorMissingConfiguration: return "__global__ function call is not configured";
    case cudaErrorInvalidDeviceFunction: return "invalid device function";
    case cudaErrorNoDevice: return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorDeviceUninitialized: return "invalid device context";
    case cudaErrorNoKernelImageForDevice:
        return "no kernel image is available for execution on the device";
    case cudaErrorInvalidPtx: return "a PTX JIT compilation failed";
    case cudaErrorFileNotFound: return "file not found";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorSymbolNotFound: return "named symbol not found";
    case cudaErrorNotReady: return "device not ready";
    case cudaErrorIllegalAddress: return "an illegal memory access was encountered";
    case cudaErrorLaunchOutOfResources: return "too many resources requested for launch";
    case cudaErrorLaunchTimeout: return "the launch timed out and was terminated";
    case cudaErrorAssert: return "device-side assert triggered";
    case cudaErrorHostMemoryAlreadyRegistered:
        return "part or all of the requested memory range is already mapped";
    case cudaErrorHostMemoryNotRegistered:
        return "pointer does not correspond to a registered memory region";
    case cudaErrorLaunchFailure: return "unspecified launch failure";
    case cudaErrorCooperativeLaunchTooLarge: return "too many blocks in cooperative launch";
    case cudaErrorNotSupported: return "operation not supported";
    case cudaErrorUnknown: return "unknown error";
    default: return status_name(code, LAYER_RUNTIME);
    }
}
