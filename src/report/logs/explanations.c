// CUDA's errors whose own words do not say what went wrong.
#include "report/logs/annotator.h"

static const struct {
    const char *signs[3];
    const char *meaning;
} ERRORS[] = {
    {{"driver shutting down", "cudaErrorCudartUnloading", "CUDA_ERROR_DEINITIALIZED"},
     "a static object's destructor or an exit handler called CUDA after the runtime had shut down; "
     "release its resources before main returns"},
    {{"illegal memory access", "cudaErrorIllegalAddress", "CUDA_ERROR_ILLEGAL_ADDRESS"},
     "an earlier kernel used a bad pointer, and every call fails from then on; run the program "
     "under warpcheck to find the line"},
    {{"unspecified launch failure", "cudaErrorLaunchFailure", "CUDA_ERROR_LAUNCH_FAILED"},
     "an earlier kernel faulted or trapped, and every call fails from then on; mend the first "
     "error"},
    {{"misaligned address", "cudaErrorMisalignedAddress", "CUDA_ERROR_MISALIGNED_ADDRESS"},
     "an earlier kernel used an address that is not a multiple of the access's size, often after a "
     "cast to a vector type"},
    {{"device-side assert triggered", "cudaErrorAssert", "CUDA_ERROR_ASSERT"},
     "an assert() failed in an earlier kernel, and every call fails from then on"},
    {{"no kernel image is available", "cudaErrorNoKernelImageForDevice",
      "CUDA_ERROR_NO_BINARY_FOR_GPU"},
     "the program has no code that this GPU can run; add its architecture to -arch or "
     "CMAKE_CUDA_ARCHITECTURES"},
    {{"invalid configuration argument", "cudaErrorInvalidConfiguration"},
     "a launch had an empty grid, or more threads in a block or blocks in a grid than the GPU "
     "allows"},
    {{"too many resources requested", "cudaErrorLaunchOutOfResources",
      "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"},
     "the block needs more registers than the GPU has; use fewer threads, or __launch_bounds__"},
    {{"driver version is insufficient", "cudaErrorInsufficientDriver"},
     "NVIDIA's driver is missing, or older than the toolkit that built the program"},
    {{"compiled with an unsupported toolchain", "cudaErrorUnsupportedPtxVersion",
      "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"},
     "the PTX is newer than the driver; build machine code for this GPU, or update the driver"},
    {{"launch timed out", "cudaErrorLaunchTimeout", "CUDA_ERROR_LAUNCH_TIMEOUT"},
     "a kernel ran longer than the display's watchdog allows; it may never end"},
};

const char *explain_error(const char *line, uint64_t *explained) {
    for (size_t i = 0; i < COUNT_OF(ERRORS); i++) {
        for (size_t j = 0; j < COUNT_OF(ERRORS[i].signs) && !(*explained >> i & 1); j++) {
            if (ERRORS[i].signs[j] && strstr(line, ERRORS[i].signs[j])) {
                *explained |= 1ULL << i;
                return ERRORS[i].meaning;
            }
        }
    }
    return NULL;
}
