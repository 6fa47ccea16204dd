// The runtime of CUDA 12, where it differs from 13's. A program built with it reaches the function
// NAME as warpcheck_cuda12_NAME, which entry_points.S leads to NAME unless it is defined here.
#include "api/device.h"

enum { OLDEST_CUDA_12 = 12000, NEWEST_CUDA_12 = 12090 };
enum { PROPERTIES_BYTES = 1032, CUDA_11_PROPERTIES_BYTES = 728 };

EXPORT status warpcheck_cuda12_cudaRuntimeGetVersion(int *version) {
    return CALL(LAYER_RUNTIME, NEEDS_NOTHING, ANSWER(version, NEWEST_CUDA_12));
}

EXPORT status warpcheck_cuda12_cudaGetDriverEntryPoint(
    const char *name, void **function, unsigned long long flags,
    enum cudaDriverEntryPointQueryResult *result) {
    return cudaGetDriverEntryPointByVersion(name, function, OLDEST_CUDA_12, flags, result);
}

// cudaDeviceProp had the same fields in the same order, but with eight more between them. Each row
// is a run of fields: its offset in CUDA 12, and its first and last fields.
#define FIELD_END(field) \
    (offsetof(struct cudaDeviceProp, field) + sizeof((struct cudaDeviceProp *)0)->field)
#define RUN(offset, first, last) \
    { offset, offsetof(struct cudaDeviceProp, first), FIELD_END(last) }
static const struct {
    size_t old_offset, start, end;
} KEPT_FIELDS[] = {
    RUN(0, name, maxGridSize),
    RUN(352, totalConstMem, texturePitchAlignment),
    RUN(388, multiProcessorCount, multiProcessorCount),
    RUN(396, integrated, canMapHostMemory),
    RUN(408, maxTexture1D, maxTexture1DMipmap),
    RUN(420, maxTexture2D, unifiedAddressing),
    RUN(612, memoryBusWidth, localL1CacheSupported),
    RUN(640, sharedMemPerMultiprocessor, hostNativeAtomicSupported),
    RUN(672, pageableMemoryAccess, cooperativeLaunch),
    RUN(696, sharedMemPerBlockOptin, unifiedFunctionPointers),
};

// The fields that CUDA 13 offers only as attributes.
static const struct {
    size_t old_offset;
    int attribute;
} DROPPED_FIELDS[] = {
    {348, CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
    {384, CU_DEVICE_ATTRIBUTE_GPU_OVERLAP},
    {392, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT},
    {404, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE},
    {416, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH},
    {608, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
    {668, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO},
    {692, CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH},
};

static status get_properties(char *old, size_t size, int device) {
    struct cudaDeviceProp properties;
    char converted[PROPERTIES_BYTES] = {0};
    TRY(device_properties(old ? &properties : NULL, device));
    for (size_t i = 0; i < COUNT_OF(KEPT_FIELDS); i++)
        memcpy(converted + KEPT_FIELDS[i].old_offset, (char *)&properties + KEPT_FIELDS[i].start,
               KEPT_FIELDS[i].end - KEPT_FIELDS[i].start);
    for (size_t i = 0; i < COUNT_OF(DROPPED_FIELDS); i++) {
        int value = 0;
        TRY(device_attribute(&value, DROPPED_FIELDS[i].attribute, device));
        memcpy(converted + DROPPED_FIELDS[i].old_offset, &value, sizeof value);
    }
    if (old)
        memcpy(old, converted, size);
    return cudaSuccess;
}

static cudaError_t enter_get_properties(void *properties, size_t size, int device) {
    return call_leave(call_enter("cudaGetDeviceProperties", LAYER_RUNTIME, NEEDS_DEVICE)
                          ?: get_properties(properties, size, device));
}

EXPORT status warpcheck_cuda12_cudaGetDeviceProperties_v2(void *properties, int device) {
    return enter_get_properties(properties, PROPERTIES_BYTES, device);
}

EXPORT status warpcheck_cuda12_cudaGetDeviceProperties(void *properties, int device) {
    return enter_get_properties(properties, CUDA_11_PROPERTIES_BYTES, device);
}

// CUDA 13 added fields to the end of these structures.

EXPORT status warpcheck_cuda12_cudaPointerGetAttributes(void *old, const void *pointer) {
    struct cudaPointerAttributes attributes;
    status result = cudaPointerGetAttributes(old ? &attributes : NULL, pointer);
    if (!result && old)
        memcpy(old, &attributes, offsetof(struct cudaPointerAttributes, reserved));
    return result;
}

enum { OLD_RESOURCE_BYTES = 64, OLD_VIEW_BYTES = offsetof(struct cudaResourceViewDesc, reserved) };

static void *widen(void *zeroed, const void *old, size_t old_size) {
    return old ? memcpy(zeroed, old, old_size) : NULL;
}

static status narrow(status result, void *old, const void *answer, size_t old_size) {
    if (!result && old)
        memcpy(old, answer, old_size);
    return result;
}

EXPORT status warpcheck_cuda12_cudaCreateTextureObject(cudaTextureObject_t *texture,
                                                       const void *old_resource,
                                                       const struct cudaTextureDesc *sampling,
                                                       const void *old_view) {
    struct cudaResourceDesc resource;
    struct cudaResourceViewDesc view = {0};
    memset(&resource, 0, sizeof resource);
    return cudaCreateTextureObject(texture, widen(&resource, old_resource, OLD_RESOURCE_BYTES),
                                   sampling, widen(&view, old_view, OLD_VIEW_BYTES));
}

EXPORT status warpcheck_cuda12_cudaCreateSurfaceObject(cudaSurfaceObject_t *surface,
                                                       const void *old) {
    struct cudaResourceDesc resource;
    memset(&resource, 0, sizeof resource);
    return cudaCreateSurfaceObject(surface, widen(&resource, old, OLD_RESOURCE_BYTES));
}

EXPORT status warpcheck_cuda12_cudaGetTextureObjectResourceDesc(void *old,
                                                                cudaTextureObject_t texture) {
    struct cudaResourceDesc resource;
    return narrow(cudaGetTextureObjectResourceDesc(old ? &resource : NULL, texture), old, &resource,
                  OLD_RESOURCE_BYTES);
}

EXPORT status warpcheck_cuda12_cudaGetSurfaceObjectResourceDesc(void *old,
                                                                cudaSurfaceObject_t surface) {
    struct cudaResourceDesc resource;
    return narrow(cudaGetSurfaceObjectResourceDesc(old ? &resource : NULL, surface), old, &resource,
                  OLD_RESOURCE_BYTES);
}

EXPORT status warpcheck_cuda12_cudaGetTextureObjectResourceViewDesc(void *old,
                                                                    cudaTextureObject_t texture) {
    struct cudaResourceViewDesc view;
    return narrow(cudaGetTextureObjectResourceViewDesc(old ? &view : NULL, texture), old, &view,
                  OLD_VIEW_BYTES);
}

// CUDA 13 gave these names the signatures of their revisions.

static struct cudaMemLocation location_of(int device) {
    if (device == cudaCpuDeviceId)
        return (struct cudaMemLocation){cudaMemLocationTypeHost, 0};
    return (struct cudaMemLocation){cudaMemLocationTypeDevice, device};
}

EXPORT status warpcheck_cuda12_cudaMemAdvise(const void *pointer, size_t size,
                                             enum cudaMemoryAdvise advice, int device) {
    return cudaMemAdvise(pointer, size, advice, location_of(device));
}

EXPORT status warpcheck_cuda12_cudaMemPrefetchAsync(const void *pointer, size_t size, int device,
                                                    cudaStream_t stream) {
    return cudaMemPrefetchAsync(pointer, size, location_of(device), 0, stream);
}

EXPORT status warpcheck_cuda12_cudaMemcpyBatchAsync(void *const *targets,
                                                    const void *const *sources, const size_t *sizes,
                                                    size_t count,
                                                    struct cudaMemcpyAttributes *attributes,
                                                    size_t *firsts, size_t attribute_count,
                                                    size_t *failed, cudaStream_t stream) {
    if (failed)
        *failed = SIZE_MAX;
    return cudaMemcpyBatchAsync(targets, sources, sizes, count, attributes, firsts, attribute_count,
                                stream);
}

EXPORT status warpcheck_cuda12_cudaMemcpy3DBatchAsync(size_t count,
                                                      struct cudaMemcpy3DBatchOp *copies,
                                                      size_t *failed, unsigned long long flags,
                                                      cudaStream_t stream) {
    if (failed)
        *failed = SIZE_MAX;
    return cudaMemcpy3DBatchAsync(count, copies, flags, stream);
}

EXPORT status warpcheck_cuda12_cudaGraphAddDependencies(cudaGraph_t graph,
                                                        const cudaGraphNode_t *from,
                                                        const cudaGraphNode_t *to, size_t count) {
    return cudaGraphAddDependencies(graph, from, to, NULL, count);
}

EXPORT status warpcheck_cuda12_cudaGraphRemoveDependencies(cudaGraph_t graph,
                                                           const cudaGraphNode_t *from,
                                                           const cudaGraphNode_t *to,
                                                           size_t count) {
    return cudaGraphRemoveDependencies(graph, from, to, NULL, count);
}

EXPORT status warpcheck_cuda12_cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                                const cudaGraphNode_t *after, size_t count,
                                                struct cudaGraphNodeParams *parameters) {
    return cudaGraphAddNode(node, graph, after, NULL, count, parameters);
}

EXPORT status warpcheck_cuda12_cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from,
                                                 cudaGraphNode_t *to, size_t *count) {
    return cudaGraphGetEdges(graph, from, to, NULL, count);
}

EXPORT status warpcheck_cuda12_cudaGraphNodeGetDependencies(cudaGraphNode_t node,
                                                            cudaGraphNode_t *nodes, size_t *count) {
    return cudaGraphNodeGetDependencies(node, nodes, NULL, count);
}

EXPORT status warpcheck_cuda12_cudaGraphNodeGetDependentNodes(cudaGraphNode_t node,
                                                              cudaGraphNode_t *nodes,
                                                              size_t *count) {
    return cudaGraphNodeGetDependentNodes(node, nodes, NULL, count);
}

EXPORT status warpcheck_cuda12_cudaStreamGetCaptureInfo(cudaStream_t stream,
                                                        enum cudaStreamCaptureStatus *state,
                                                        unsigned long long *id) {
    return cudaStreamGetCaptureInfo(stream, state, id, NULL, NULL, NULL, NULL);
}

EXPORT status warpcheck_cuda12_cudaStreamGetCaptureInfo_v2(
    cudaStream_t stream, enum cudaStreamCaptureStatus *state, unsigned long long *id,
    cudaGraph_t *graph, const cudaGraphNode_t **nodes, size_t *count) {
    return cudaStreamGetCaptureInfo(stream, state, id, graph, nodes, NULL, count);
}

EXPORT status warpcheck_cuda12_cudaStreamUpdateCaptureDependencies(cudaStream_t stream,
                                                                   cudaGraphNode_t *nodes,
                                                                   size_t count, unsigned flags) {
    return cudaStreamUpdateCaptureDependencies(stream, nodes, NULL, count, flags);
}
