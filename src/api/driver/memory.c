// The driver's entry points for allocating memory.
#include "api/memory/allocation.h"
#include "api/memory/stream_memory.h"

static status require_size(size_t size) {
    return size ? cudaSuccess : call_fail(cudaErrorInvalidValue, "the size is 0");
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    return DRIVER_CALL(require_size(size) ?: allocation_create(OBJECT_DEVICE, size, address));
}

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                         unsigned element_size) {
    (void)element_size;
    return DRIVER_CALL(allocation_create_pitched(width, height, pitch, address));
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    return DRIVER_CALL(require_size(size) ?: allocation_create_managed(size, flags, address));
}

CUresult cuMemAllocHost(void **pointer, size_t size) {
    return DRIVER_CALL(allocation_create_pinned(size, 0, pointer));
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
    return DRIVER_CALL(allocation_create_pinned(size, flags, pointer));
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    return DRIVER_CALL(stream_memory_allocate(address, size, NULL, stream));
}

CUresult cuMemFree(CUdeviceptr address) {
    allocation_excuse(address);
    return DRIVER_CALL(allocation_free(address, KIND_BIT(DEVICE) | KIND_BIT(MANAGED)));
}

CUresult cuMemFreeHost(void *pointer) {
    allocation_excuse((uint64_t)pointer);
    return DRIVER_CALL(allocation_free((uint64_t)pointer, KIND_BIT(PINNED)));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    allocation_excuse(address);
    return DRIVER_CALL(stream_memory_free(address, stream));
}

CUresult cuMemHostRegister(void *pointer, size_t size, unsigned flags) {
    return DRIVER_CALL(allocation_register(pointer, size, flags));
}

CUresult cuMemHostUnregister(void *pointer) {
    return DRIVER_CALL(allocation_unregister(pointer));
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *pointer, unsigned flags) {
    (void)flags;
    return DRIVER_CALL(allocation_device_pointer(pointer, address));
}

CUresult cuMemHostGetFlags(unsigned *flags, void *pointer) {
    return DRIVER_CALL(allocation_host_flags(pointer, flags));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
    return DRIVER_CALL(pool ? stream_memory_allocate(address, size, pool, stream)
                            : call_fail_null("pool"));
}
