// What pools, virtual memory, contexts and the driver's memory calls return when they are misused.
#include "show.cuh"

static void pools() {
    cudaMemPool_t pool, standard, current;
    cudaMemPoolProps p = {};
    cudaMemAccessFlags access;
    cudaMemLocation here = {cudaMemLocationTypeDevice, 0},
                    nowhere = {cudaMemLocationTypeDevice, 99};
    unsigned long long size = 5;
    int follows = 0;
    void *memory;
    SHOW(cudaMemPoolCreate(&pool, &p));
    p.allocType = cudaMemAllocationTypePinned;
    SHOW(cudaMemPoolCreate(&pool, &p));
    p.location = nowhere;
    SHOW(cudaMemPoolCreate(&pool, &p));
    p.location = here, p.maxSize = 64 << 20;
    SHOW(cudaMemPoolCreate(&pool, &p));
    SHOW(cudaMallocFromPoolAsync(&memory, 128 << 20, pool, nullptr));
    SHOW(cudaMallocFromPoolAsync(&memory, 1000, nullptr, nullptr));
    SHOW(cudaMallocFromPoolAsync(&memory, 1000, pool, nullptr));
    for (auto attribute : {cudaMemPoolAttrUsedMemCurrent, cudaMemPoolAttrReservedMemCurrent,
                           cudaMemPoolAttrReleaseThreshold})
        cudaMemPoolGetAttribute(pool, attribute, &size), VALUE(size);
    cudaFreeAsync(memory, nullptr), cudaDeviceSynchronize();
    for (auto attribute : {cudaMemPoolAttrUsedMemCurrent, cudaMemPoolAttrReservedMemCurrent,
                           cudaMemPoolAttrUsedMemHigh})
        cudaMemPoolGetAttribute(pool, attribute, &size), VALUE(size);
    SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolReuseFollowEventDependencies, &follows));
    VALUE(follows);
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &size));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &size));
    SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttr(99), &size));
    SHOW(cudaMemPoolGetAccess(&access, pool, &here));
    VALUE(access);
    cudaMemAccessDesc none = {here, cudaMemAccessFlagsProtNone},
                      stranger = {nowhere, cudaMemAccessFlagsProtReadWrite};
    SHOW(cudaMemPoolSetAccess(pool, &none, 1));
    SHOW(cudaMemPoolSetAccess(pool, &stranger, 1));
    SHOW(cudaDeviceGetDefaultMemPool(&standard, 99));
    SHOW(cudaDeviceGetDefaultMemPool(&standard, 0));
    SHOW(cudaMemPoolDestroy(standard));
    SHOW(cudaDeviceSetMemPool(0, pool));
    SHOW(cudaMemPoolDestroy(pool));
    cudaDeviceGetMemPool(&current, 0);
    VALUE(current == standard);
    cudaMallocManaged(&memory, 64);
    SHOW(cudaMemPrefetchAsync(memory, 64, nowhere, 0));
    SHOW(cudaMemPrefetchAsync(memory, 64, {}, 0));
    SHOW(cudaMemPrefetchAsync(memory, 64, here, 1));
    SHOW(cudaMemAdvise(memory, 64, cudaMemAdviseSetReadMostly, {}));
    SHOW(cudaMemAdvise(memory, 64, cudaMemAdviseSetPreferredLocation, nowhere));
    SHOW(cudaMemAdvise(memory, 64, cudaMemoryAdvise(99), here));
    SHOW(cudaHostRegister(&size, 8, 0x100));
}

static void peers() {
    int value = 7;
    SHOW(cudaDeviceCanAccessPeer(&value, 0, 0));
    VALUE(value);
    SHOW(cudaDeviceCanAccessPeer(&value, 0, 99));
    SHOW(cudaDeviceEnablePeerAccess(0, 0));
    SHOW(cudaDeviceEnablePeerAccess(99, 0));
    SHOW(cudaDeviceDisablePeerAccess(0));
    SHOW(cudaDeviceGetP2PAttribute(&value, cudaDevP2PAttrAccessSupported, 0, 0));
    SHOW(cudaDeviceGetByPCIBusId(&value, "nonsense"));
    SHOW(cudaSetDeviceFlags(0x1000));
}

static void contexts() {
    CUcontext context, primary, current;
    CUdeviceptr memory;
    CUstream stream;
    unsigned flags, version;
    SHOW(cuMemAlloc(&memory, 8));
    SHOW(cuInit(0));
    SHOW(cuMemAlloc(&memory, 8));
    SHOW(cuCtxGetFlags(&flags));
    SHOW(cuCtxGetApiVersion(nullptr, &version));
    SHOW(cuCtxPopCurrent(&context));
    SHOW(cuDevicePrimaryCtxRelease(0));
    SHOW(cuDevicePrimaryCtxRetain(&primary, 99));
    SHOW(cuCtxCreate(&context, nullptr, 0x1000, 0));
    SHOW(cuCtxCreate(&context, nullptr, CU_CTX_SCHED_YIELD, 0));
    cuCtxGetFlags(&flags), cuCtxGetApiVersion(context, &version);
    VALUE(flags), VALUE(version);
    cuStreamCreate(&stream, 0), cuStreamGetCtx(stream, &current);
    VALUE(current == context);
    cuCtxPopCurrent(&current);
    SHOW(cuMemAllocAsync(&memory, 8, stream));
    SHOW(cuMemsetD32Async(memory, 0, 2, stream));
    SHOW(cuMemsetD32(memory, 0, 2));
    SHOW(cuMemFreeAsync(memory, stream));
    SHOW(cuStreamSynchronize(stream));
    SHOW(cuStreamSynchronize(nullptr));
    cuCtxPushCurrent(context);
    SHOW(cuCtxEnablePeerAccess(context, 0));
    SHOW(cuCtxPushCurrent(nullptr));
    SHOW(cuCtxDestroy(nullptr));
    SHOW(cuCtxDestroy(context));
    cuCtxGetCurrent(&current);
    VALUE(current == nullptr);
}

static void pointers() {
    CUdeviceptr device, managed;
    void *pinned;
    char host[64];
    cudaFree(nullptr);
    cuMemAlloc(&device, 64), cuMemAllocManaged(&managed, 64, CU_MEM_ATTACH_GLOBAL),
        cuMemAllocHost(&pinned, 64);
    for (CUdeviceptr pointer : {device, managed, (CUdeviceptr)pinned, (CUdeviceptr)host}) {
        for (auto attribute :
             {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
              CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
              CU_POINTER_ATTRIBUTE_HOST_POINTER, CU_POINTER_ATTRIBUTE_RANGE_SIZE}) {
            unsigned long long one = 0, listed = 0;
            void *place = &listed;
            CUresult status = cuPointerGetAttribute(&one, attribute, pointer);
            CUresult listed_status = cuPointerGetAttributes(1, &attribute, &place, pointer);
            printf("attribute %d: %d %lld, listed %d %lld\n", attribute, status,
                   one == pointer ? -1 : one, listed_status, listed == pointer ? -1 : listed);
        }
    }
    SHOW(cuPointerGetAttribute(host, CUpointer_attribute(99), device));
    SHOW(cuMemsetD2D8(device, 8, 0, 9, 2));
    SHOW(cuMemsetD2D8(device, 32, 0, 8, 3));
    SHOW(cuMemsetD2D32(device, 10, 0, 2, 2));
    CUDA_MEMCPY2D rows = {};
    rows.WidthInBytes = 16, rows.Height = 2;
    SHOW(cuMemcpy2D(&rows));
    rows.srcMemoryType = CU_MEMORYTYPE_HOST, rows.srcHost = host, rows.srcPitch = 8;
    rows.dstMemoryType = CU_MEMORYTYPE_DEVICE, rows.dstDevice = device, rows.dstPitch = 32;
    SHOW(cuMemcpy2D(&rows));
    rows.srcPitch = 16;
    SHOW(cuMemcpy2D(&rows));
    rows.dstY = 1;
    SHOW(cuMemcpy2D(&rows));
    SHOW(cuStreamWriteValue32(nullptr, device + 1, 1, 0));
    SHOW(cuStreamWriteValue32(nullptr, (CUdeviceptr)host, 1, 0));
    SHOW(cuStreamWriteValue32(nullptr, device, 1, 8));
    SHOW(cuStreamWriteValue32(nullptr, device, 1, 0));
    SHOW(cuStreamWaitValue32(nullptr, device, 1, 8));
    SHOW(cuStreamWaitValue32(nullptr, device, 1, CU_STREAM_WAIT_VALUE_EQ));
    SHOW(cuStreamBatchMemOp(nullptr, 0, nullptr, 0));
    SHOW(cuCtxSynchronize());
}

static void virtual_memory() {
    const size_t GRANULE = 2 << 20;
    CUmemAllocationProp p = {};
    CUmemGenericAllocationHandle handle, again;
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr range;
    unsigned long long flags = 9;
    size_t granularity;
    char host[8] = {};
    int file;
    cudaFree(nullptr);
    SHOW(cuMemCreate(&handle, GRANULE, &p, 0));
    p.type = CU_MEM_ALLOCATION_TYPE_PINNED, p.location = {CU_MEM_LOCATION_TYPE_DEVICE, 99};
    SHOW(cuMemCreate(&handle, GRANULE, &p, 0));
    p.location.id = 0;
    cuMemGetAllocationGranularity(&granularity, &p, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    VALUE(granularity);
    SHOW(cuMemCreate(&handle, 1000, &p, 0));
    SHOW(cuMemCreate(&handle, size_t(1) << 40, &p, 0));
    SHOW(cuMemCreate(&handle, 2 * GRANULE, &p, 0));
    SHOW(cuMemExportToShareableHandle(&file, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
    SHOW(cuMemAddressReserve(&range, 1000, 0, 0, 0));
    SHOW(cuMemAddressReserve(&range, GRANULE, 3, 0, 0));
    SHOW(cuMemAddressReserve(&range, 4 * GRANULE, 0, 0, 0));
    SHOW(cuMemSetAccess(range, GRANULE, &access, 1));
    SHOW(cuMemcpyHtoD(range, host, 8));
    SHOW(cuMemMap(range + 8, 2 * GRANULE, 0, handle, 0));
    SHOW(cuMemMap(range, GRANULE, GRANULE, handle, 0));
    SHOW(cuMemMap(range, 4 * GRANULE, 0, handle, 0));
    SHOW(cuMemMap(range, 2 * GRANULE, 0, handle, 0));
    SHOW(cuMemMap(range, 2 * GRANULE, 0, handle, 0));
    SHOW(cuMemGetAccess(&flags, &access.location, range));
    VALUE(flags);
    SHOW(cuMemcpyHtoD(range, host, 8));
    SHOW(cuMemSetAccess(range, 2 * GRANULE, &access, 1));
    SHOW(cuMemcpyHtoD(range, host, 8));
    SHOW(cuMemcpyHtoD(range + 2 * GRANULE - 4, host, 8));
    SHOW(cuMemRetainAllocationHandle(&again, (void *)(range + 8)));
    VALUE(again == handle);
    SHOW(cuMemRelease(again));
    SHOW(cuMemRelease(handle));
    SHOW(cuMemFree(range));
    SHOW(cuMemAddressFree(range, 4 * GRANULE));
    SHOW(cuMemUnmap(range, GRANULE));
    SHOW(cuMemUnmap(range, 4 * GRANULE));
    SHOW(cuMemUnmap(range, 2 * GRANULE));
    SHOW(cuMemAddressFree(range, GRANULE));
    SHOW(cuMemAddressFree(range, 4 * GRANULE));
}

int main(int, char **argv) {
    return run_part(
        argv[1], {PART(pools), PART(peers), PART(contexts), PART(pointers), PART(virtual_memory)});
}
