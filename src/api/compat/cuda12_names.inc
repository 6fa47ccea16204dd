// Every function of CUDA 12's runtime, for assembly files that define two macros:
//   forward NAME, TARGET             NAME is CUDA 13's TARGET, unless compat/cuda12.c defines it
//   forward_per_thread NAME, BASE    NAME is CUDA 12's BASE, on the per-thread default stream

#include "runtime_entry_points.inc"

.irp name, __cudaRegisterFatBinary, __cudaRegisterFatBinaryEnd, __cudaUnregisterFatBinary, \
    __cudaRegisterFunction, __cudaRegisterVar, __cudaRegisterManagedVar, __cudaRegisterHostVar, \
    __cudaRegisterUnifiedTable, __cudaInitModule, __cudaPushCallConfiguration, \
    __cudaPopCallConfiguration, __cudaGetKernel
    forward \name, \name
.endr

.irp name, cudaEventElapsedTime, cudaGetDeviceProperties, cudaGraphAddDependencies, \
    cudaGraphAddNode, cudaGraphGetEdges, cudaGraphNodeGetDependencies, \
    cudaGraphNodeGetDependentNodes, cudaGraphRemoveDependencies, cudaMemAdvise
    forward \name\()_v2, \name
.endr

.irp name, cudaMemPrefetchAsync, cudaSignalExternalSemaphoresAsync, cudaStreamGetCaptureInfo, \
    cudaStreamUpdateCaptureDependencies, cudaWaitExternalSemaphoresAsync
    forward \name\()_v2, \name
    forward_per_thread \name\()_v2_ptsz, \name\()_v2
.endr

forward cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo
forward_per_thread cudaStreamGetCaptureInfo_v3_ptsz, cudaStreamGetCaptureInfo_v3

forward cudaThreadExit, cudaDeviceReset
.irp name, Synchronize, GetLimit, SetLimit, GetCacheConfig, SetCacheConfig
    forward cudaThread\name, cudaDevice\name
.endr

forward cudaLaunchCooperativeKernelMultiDevice, cudaLaunchCooperativeKernelMultiDevice
