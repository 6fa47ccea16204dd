// driver.h: the real driver, for the engine's own calls. A function that it lacks returns an error.
#pragma once

#include "base/alloc.h"

#include <cuda.h>

// clang-format off
#define DRIVER_FUNCTIONS(X) \
    X(cuGetErrorName) X(cuGetErrorString) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxGetState) \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxPushCurrent) X(cuCtxPopCurrent) \
    X(cuCtxSynchronize) X(cuCtxFromGreenCtx) X(cuPointerGetAttribute) X(cuCtxGetLimit) X(cuCtxSetLimit) \
    X(cuStreamCreate) X(cuStreamSynchronize) X(cuStreamIsCapturing) \
    X(cuStreamGetId) X(cuStreamQuery) X(cuStreamWaitEvent) X(cuMemGetInfo) X(cuDeviceTotalMem) \
    X(cuThreadExchangeStreamCaptureMode) \
    X(cuEventCreate) X(cuEventRecord) X(cuEventQuery) X(cuEventDestroy) \
    X(cuMemAlloc) X(cuMemFree) X(cuMemFreeHost) X(cuMemFreeAsync) X(cuMemGetAddressRange) \
    X(cuMemHostRegister) X(cuMemHostGetDevicePointer) X(cuMemcpyAsync) X(cuMemsetD32Async) \
    X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) \
    X(cuLibraryGetGlobal) X(cuLibraryGetManaged) \
    X(cuKernelGetFunction) X(cuKernelGetName) X(cuKernelGetLibrary) \
    X(cuFuncGetName) X(cuFuncGetModule) X(cuFuncGetAttribute) X(cuFuncSetAttribute) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuFuncGetParamInfo) \
    X(cuStreamWriteValue32) X(cuStreamGetCaptureInfo) X(cuMemsetD8Async) X(cuGraphAddKernelNode) \
    X(cuGraphNodeGetDependentNodes) X(cuGraphAddDependencies) X(cuGraphRemoveDependencies) \
    X(cuGraphGetNodes) X(cuGraphNodeGetType) X(cuGraphChildGraphNodeGetGraph) \
    X(cuGraphKernelNodeGetParams) X(cuGraphKernelNodeSetParams) \
    X(cuGraphMemAllocNodeGetParams) X(cuGraphKernelNodeGetAttribute) X(cuGraphGetEdges) \
    X(cuGraphCreate) X(cuGraphClone) X(cuGraphNodeFindInClone) X(cuGraphDestroy) \
    X(cuGraphMemcpyNodeGetParams) X(cuGraphAddMemcpyNode) \
    X(cuGraphMemsetNodeGetParams) X(cuGraphAddMemsetNode) \
    X(cuGraphHostNodeGetParams) X(cuGraphAddHostNode) \
    X(cuGraphEventWaitNodeGetEvent) X(cuGraphAddEventWaitNode) \
    X(cuGraphEventRecordNodeGetEvent) X(cuGraphAddEventRecordNode) \
    X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphExecDestroy) X(cuLaunchKernelEx)
// clang-format on

#define AS_DRIVER_FIELD(name) __typeof__(name) *name;

extern struct driver {
    DRIVER_FUNCTIONS(AS_DRIVER_FIELD)
    bool is_virtual; // it is the CPU engine's, as in the tests
} driver;

void driver_load(const char *path);
void *driver_symbol(const char *name);
const char *driver_error_name(CUresult result);
