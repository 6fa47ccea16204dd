// The driver's entry points for memory, copies and fills.
#include "api/allocation.h"
#include "api/copy.h"
#include "api/device.h"

static status require_size(size_t size) {
    return size ? cudaSuccess : call_fail(cudaErrorInvalidValue, "the size is 0");
}

static status copy(struct copy_side to, struct copy_side from, size_t size,
                   struct copy_timing timing) {
    return copy_run(to, from, copy_line(size), timing);
}

static struct copy_side device(CUdeviceptr address) {
    return copy_flat(address, true);
}

static struct copy_side host(const void *pointer) {
    return copy_flat((uint64_t)pointer, false);
}

static status fill(CUdeviceptr to, uint32_t value, size_t value_size, size_t count,
                   struct copy_timing timing) {
    return copy_fill(device(to), value, value_size,
                     copy_line(MIN(count, SIZE_MAX / value_size) * value_size), timing);
}

static status address_range(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
    const struct object *object = allocation_at(address);
    if (!object)
        return call_fail(cudaErrorSymbolNotFound, "the address is in no allocation");
    if (base)
        *base = object->base;
    if (size)
        *size = object->size;
    return cudaSuccess;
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
    return DRIVER_CALL(allocation_create_async(size, stream, address));
}

CUresult cuMemFree(CUdeviceptr address) {
    return DRIVER_CALL(allocation_free(address, KIND_BIT(DEVICE) | KIND_BIT(MANAGED)));
}

CUresult cuMemFreeHost(void *pointer) {
    return DRIVER_CALL(allocation_free((uint64_t)pointer, KIND_BIT(PINNED)));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    return DRIVER_CALL(allocation_free_async(address, stream));
}

CUresult cuMemHostRegister(void *pointer, size_t size, unsigned flags) {
    (void)flags;
    return DRIVER_CALL(allocation_register(pointer, size));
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

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    return DRIVER_CALL(device_memory_info(free_bytes, total_bytes));
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
    return DRIVER_CALL(address_range(base, size, address));
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return DRIVER_CALL(copy(copy_flat(to, false), copy_flat(from, false), size, BLOCKING));
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return DRIVER_CALL(copy(copy_flat(to, false), copy_flat(from, false), size, ASYNC(stream)));
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    return DRIVER_CALL(copy(device(to), host(from), size, BLOCKING));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return DRIVER_CALL(copy(device(to), host(from), size, ASYNC(stream)));
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    return DRIVER_CALL(copy(host(to), device(from), size, BLOCKING));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return DRIVER_CALL(copy(host(to), device(from), size, ASYNC(stream)));
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return DRIVER_CALL(copy(device(to), device(from), size, BLOCKING));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return DRIVER_CALL(copy(device(to), device(from), size, ASYNC(stream)));
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, BLOCKING));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, ASYNC(stream)));
}

CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, BLOCKING));
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, ASYNC(stream)));
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, BLOCKING));
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, ASYNC(stream)));
}
