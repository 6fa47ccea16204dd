// Earlier revisions of driver calls, which programs built with CUDA 12 link to or look up. The
// header turns each plain name into that of the newest revision, so these get their symbols by
// label.
#include "api/call.h"

#define EARLIER(name, parameters)                             \
    EXPORT CUresult earlier_##name parameters __asm__(#name); \
    CUresult earlier_##name parameters

// clang-format off
EARLIER(cuGetProcAddress, (const char *name, void **function, int version, cuuint64_t flags)) {
    CUresult result = cuGetProcAddress(name, function, version, flags, NULL);
    return result || *function ? result : CUDA_ERROR_NOT_FOUND;
}

EARLIER(cuCtxCreate_v3, (CUcontext *context, CUexecAffinityParam *affinities, int count,
                         unsigned flags, CUdevice device)) {
    CUctxCreateParams parameters = {affinities, count, NULL};
    return cuCtxCreate(context, count ? &parameters : NULL, flags, device);
}

EARLIER(cuDeviceGetUuid, (CUuuid *uuid, CUdevice device)) {
    return cuDeviceGetUuid(uuid, device);
}

EARLIER(cuDevicePrimaryCtxRelease, (CUdevice device)) {
    return cuDevicePrimaryCtxRelease(device);
}

EARLIER(cuDevicePrimaryCtxReset, (CUdevice device)) {
    return cuDevicePrimaryCtxReset(device);
}

EARLIER(cuDevicePrimaryCtxSetFlags, (CUdevice device, unsigned flags)) {
    return cuDevicePrimaryCtxSetFlags(device, flags);
}

EARLIER(cuEventElapsedTime, (float *milliseconds, CUevent start, CUevent end)) {
    return cuEventElapsedTime(milliseconds, start, end);
}

static CUmemLocation location_of(CUdevice device) {
    if (device == CU_DEVICE_CPU)
        return (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST, 0};
    return (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device};
}

EARLIER(cuMemAdvise, (CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device)) {
    return cuMemAdvise(address, size, advice, location_of(device));
}

EARLIER(cuMemPrefetchAsync, (CUdeviceptr address, size_t size, CUdevice device, CUstream stream)) {
    return cuMemPrefetchAsync(address, size, location_of(device), 0, stream);
}

EARLIER(cuGraphAddDependencies, (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                 size_t count)) {
    return cuGraphAddDependencies(graph, from, to, NULL, count);
}

EARLIER(cuGraphRemoveDependencies, (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                    size_t count)) {
    return cuGraphRemoveDependencies(graph, from, to, NULL, count);
}

EARLIER(cuGraphAddNode, (CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                         CUgraphNodeParams *parameters)) {
    return cuGraphAddNode(node, graph, after, NULL, count, parameters);
}

EARLIER(cuGraphGetEdges, (CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)) {
    return cuGraphGetEdges(graph, from, to, NULL, count);
}

EARLIER(cuGraphNodeGetDependencies, (CUgraphNode node, CUgraphNode *nodes, size_t *count)) {
    return cuGraphNodeGetDependencies(node, nodes, NULL, count);
}

EARLIER(cuGraphNodeGetDependentNodes, (CUgraphNode node, CUgraphNode *nodes, size_t *count)) {
    return cuGraphNodeGetDependentNodes(node, nodes, NULL, count);
}

EARLIER(cuStreamGetCaptureInfo_v2, (CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id,
                                    CUgraph *graph, const CUgraphNode **nodes, size_t *count)) {
    return cuStreamGetCaptureInfo(stream, state, id, graph, nodes, NULL, count);
}

EARLIER(cuStreamUpdateCaptureDependencies, (CUstream stream, CUgraphNode *nodes, size_t count,
                                            unsigned flags)) {
    return cuStreamUpdateCaptureDependencies(stream, nodes, NULL, count, flags);
}
// clang-format on
