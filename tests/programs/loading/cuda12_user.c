// Built with CUDA 12's headers and runtime: the calls whose structures or signatures differ from
// CUDA 13's. Its argument is the PTX of kernels.cu.
#include "expect.h"

#include <cuda_runtime_api.h>

static void check_properties(void) {
    struct cudaDeviceProp properties;
    OK(cudaGetDeviceProperties(&properties, 0));
#define SAME(field, attribute)                                         \
    ({                                                                 \
        int value = -1;                                                \
        OK(cudaDeviceGetAttribute(&value, cudaDevAttr##attribute, 0)); \
        EXPECT(value &&properties.field == value);                     \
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

static void check_graph(void) {
    cudaGraph_t graph;
    cudaGraphNode_t first, second, from, to;
    size_t count = 1;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddEmptyNode(&first, graph, NULL, 0));
    OK(cudaGraphAddNode(&second, graph, NULL, 0,
                        &(struct cudaGraphNodeParams){cudaGraphNodeTypeEmpty}));
    OK(cudaGraphAddDependencies(graph, &first, &second, 1));
    OK(cudaGraphGetEdges(graph, &from, &to, &count));
    EXPECT(count == 1 && from == first && to == second);
    OK(cudaGraphNodeGetDependentNodes_v2(first, &from, NULL, &count));
    EXPECT(count == 1 && from == second);
    OK(cudaGraphRemoveDependencies(graph, &first, &second, 1));
    OK(cudaGraphNodeGetDependencies(second, NULL, &count));
    EXPECT(count == 0);
    OK(cudaGraphDestroy(graph));
}

static void check_capture(void) {
    enum cudaStreamCaptureStatus state;
    cudaStream_t stream;
    cudaGraph_t seen, graph;
    size_t count = 9;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaStreamGetCaptureInfo(stream, &state, NULL, &seen, NULL, &count));
    OK(cudaStreamEndCapture(stream, &graph));
    EXPECT(state == cudaStreamCaptureStatusActive && seen == graph && count == 0);
    OK(cudaGraphDestroy(graph));
    OK(cudaStreamDestroy(stream));
}

static void check_texture(int *texels) {
    struct cudaResourceDesc given = {cudaResourceTypeLinear};
    given.res.linear.devPtr = texels;
    given.res.linear.desc = cudaCreateChannelDesc(32, 0, 0, 0, cudaChannelFormatKindSigned);
    given.res.linear.sizeInBytes = 16;
    struct {
        struct cudaResourceDesc got;
        long after;
    } padded = {.after = 7};
    cudaTextureObject_t texture;
    OK(cudaCreateTextureObject(&texture, &given, &(struct cudaTextureDesc){0}, NULL));
    OK(cudaGetTextureObjectResourceDesc(&padded.got, texture));
    EXPECT(padded.got.res.linear.devPtr == texels && padded.after == 7);
    OK(cudaDestroyTextureObject(texture));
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
    check_graph();
    check_capture();
    check_texture(out);
    OK(cudaMemAdvise(out, 16, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
    OK(cudaMemPrefetchAsync(out, 16, 0, 0));
    OK(cudaLibraryLoadFromFile(&library, argv[argc - 1], NULL, NULL, 0, NULL, NULL, 0));
    OK(cudaLibraryGetKernel(&kernel, library, "fill"));
    OK(cudaLaunchKernel(kernel, (dim3){1, 1, 1}, (dim3){4, 1, 1}, (void *[]){&version, &out}, 0,
                        0));
    OK(cudaThreadSynchronize());
    EXPECT(out[3] == 9);
    OK(cudaFree(out));
    puts("ok");
}
