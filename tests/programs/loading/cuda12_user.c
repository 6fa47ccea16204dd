// Built with CUDA 12's headers and runtime: the calls whose structures or signatures differ from
// CUDA 13's. Its argument is the PTX of kernels.cu.
#include "expect.h"

#include <cuda_runtime_api.h>

static void check_properties(void) {
    struct cudaDeviceProp properties;
    OK(cudaGetDeviceProperties(&properties, 0));
#define SAME(field, attribute)                                            \
    ({                                                                    \
        int value = -1;                                                   \
        OK(cudaDeviceGetAttribute(&value, cudaDevAttr##attribute, 0));    \
        EXPECT(value && properties.field == value);                       \
    })
    SAME(maxGridSize[2], MaxGridDimZ);
    SAME(clockRate, ClockRate);
    SAME(major, ComputeCapabilityMajor);
    SAME(deviceOverlap, GpuOverlap);
    SAME(multiProcessorCount, MultiProcessorCount);
    SAME(canMapHostMemory, CanMapHostMemory);
    SAME(surfaceAlignment, SurfaceAlignment);
    SAME(memoryClockRate, MemoryClockRate);
    SAME(l2CacheSize, L2CacheSize);
    SAME(managedMemory, ManagedMemory);
    SAME(cooperativeLaunch, CooperativeLaunch);
    SAME(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
    SAME(memoryPoolsSupported, MemoryPoolsSupported);
}

static void check_pointer(int *managed) {
    struct {
        struct cudaPointerAttributes attributes;
        long after;
    } padded = {.after = 7};
    OK(cudaPointerGetAttributes(&padded.attributes, managed));
    EXPECT(padded.attributes.type == cudaMemoryTypeManaged && padded.after == 7);
}

int main(int argc, char **argv) {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    int *out, version;
    OK(cudaRuntimeGetVersion(&version));
    EXPECT(version / 1000 == 12 && CUDART_VERSION / 1000 == 12);
    check_properties();
    OK(cudaMallocManaged((void **)&out, 16, cudaMemAttachGlobal));
    check_pointer(out);
    OK(cudaMemAdvise(out, 16, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
    OK(cudaMemPrefetchAsync(out, 16, 0, 0));
    OK(cudaLibraryLoadFromFile(&library, argv[argc - 1], NULL, NULL, 0, NULL, NULL, 0));
    OK(cudaLibraryGetKernel(&kernel, library, "fill"));
    OK(cudaLaunchKernel(kernel, (dim3){1, 1, 1}, (dim3){4, 1, 1}, (void *[]){&version, &out}, 0, 0));
    OK(cudaThreadSynchronize());
    EXPECT(out[3] == 9);
    OK(cudaFree(out));
    puts("ok");
}
