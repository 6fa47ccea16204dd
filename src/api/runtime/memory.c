// The runtime's entry points for allocating memory and asking about it.
#include "api/allocation.h"
#include "api/device.h"
#include "api/runtime/registry.h"
#include "api/stream.h"

cudaError_t cudaMalloc(void **pointer, size_t size) {
    return RUNTIME_CALL(allocation_create(OBJECT_DEVICE, size, pointer));
}

cudaError_t cudaMallocHost(void **pointer, size_t size) {
    return RUNTIME_CALL(allocation_create_pinned(size, 0, pointer));
}

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags) {
    return RUNTIME_CALL(allocation_create_pinned(size, flags, pointer));
}

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
    return RUNTIME_CALL(allocation_create_managed(size, flags, pointer));
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
    return RUNTIME_CALL(allocation_create_pitched(width, height, pitch, pointer));
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *block, struct cudaExtent extent) {
    size_t rows = 0;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
        rows = SIZE_MAX;
    return RUNTIME_CALL(
        ANSWER(block, ((struct cudaPitchedPtr){NULL, 0, extent.width, extent.height}))
            ?: allocation_create_pitched(extent.width, rows, &block->pitch, &block->ptr));
}

cudaError_t cudaMallocAsync(void **pointer, size_t size, cudaStream_t stream) {
    return RUNTIME_CALL(allocation_create_async(size, stream, pointer));
}

cudaError_t cudaFree(void *pointer) {
    allocation_excuse((uint64_t)pointer);
    return RUNTIME_CALL(allocation_free((uint64_t)pointer, KIND_BIT(DEVICE) | KIND_BIT(MANAGED)));
}

cudaError_t cudaFreeHost(void *pointer) {
    allocation_excuse((uint64_t)pointer);
    return RUNTIME_CALL(allocation_free((uint64_t)pointer, KIND_BIT(PINNED)));
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) {
    allocation_excuse((uint64_t)pointer);
    return RUNTIME_CALL(allocation_free_async((uint64_t)pointer, stream));
}

cudaError_t cudaHostRegister(void *host, size_t size, unsigned flags) {
    (void)flags;
    return RUNTIME_CALL(allocation_register(host, size));
}

cudaError_t cudaHostUnregister(void *host) {
    return RUNTIME_CALL(allocation_unregister(host));
}

cudaError_t cudaHostGetDevicePointer(void **pointer, void *host, unsigned flags) {
    (void)flags;
    return RUNTIME_CALL(allocation_device_pointer(host, pointer));
}

cudaError_t cudaHostGetFlags(unsigned *flags, void *host) {
    return RUNTIME_CALL(allocation_host_flags(host, flags));
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    return RUNTIME_CALL(device_memory_info(free_bytes, total_bytes));
}

static struct cudaPointerAttributes attributes_of(void *pointer) {
    const struct object *object = allocation_at((uint64_t)pointer);
    if (!object)
        return (struct cudaPointerAttributes){cudaMemoryTypeUnregistered, cudaInvalidDeviceId, NULL,
                                              pointer};
    if (!object_is_host_visible(object))
        return (struct cudaPointerAttributes){cudaMemoryTypeDevice, 0, pointer, NULL};
    bool is_pinned = object->kind == OBJECT_PINNED || object->kind == OBJECT_REGISTERED;
    return (struct cudaPointerAttributes){is_pinned ? cudaMemoryTypeHost : cudaMemoryTypeManaged, 0,
                                          pointer, pointer};
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                     const void *pointer) {
    return RUNTIME_CALL(ANSWER(attributes, attributes_of((void *)pointer)));
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol) {
    struct object *object = NULL;
    return RUNTIME_CALL(registry_variable(symbol, &object)
                            ?: ANSWER(pointer, (void *)object->base));
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
    struct object *object = NULL;
    return RUNTIME_CALL(registry_variable(symbol, &object) ?: ANSWER(size, object->size));
}

// Managed memory never moves here, so hints about its place need only be valid.
cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t size, struct cudaMemLocation where,
                                 unsigned flags, cudaStream_t stream) {
    (void)where, (void)flags;
    return RUNTIME_CALL(stream_check(stream)
                            ?: allocation_require_managed((uint64_t)pointer, size));
}

cudaError_t cudaMemAdvise(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation where) {
    (void)advice, (void)where;
    return RUNTIME_CALL(allocation_require_managed((uint64_t)pointer, size));
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t size,
                                     unsigned flags) {
    (void)flags;
    return RUNTIME_CALL(stream_check(stream)
                            ?: allocation_require_managed((uint64_t)pointer, size));
}

// The device has one pool. It holds no memory back, since addresses are not reused soon.
static struct { uint64_t release_threshold; } default_pool;

static status require_pool(cudaMemPool_t pool) {
    return pool == (cudaMemPool_t)&default_pool
               ? cudaSuccess
               : call_fail(cudaErrorInvalidValue, "the memory pool is not valid");
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
    return RUNTIME_CALL(device_check(device) ?: ANSWER(pool, (cudaMemPool_t)&default_pool));
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device) {
    return RUNTIME_CALL(device_check(device) ?: ANSWER(pool, (cudaMemPool_t)&default_pool));
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t size, cudaMemPool_t pool,
                                    cudaStream_t stream) {
    return RUNTIME_CALL(require_pool(pool) ?: allocation_create_async(size, stream, pointer));
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t keep) {
    (void)keep;
    return RUNTIME_CALL(require_pool(pool));
}

static status move_pool_attribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, uint64_t *to,
                                  const uint64_t *from) {
    TRY(require_pool(pool));
    if (attribute != cudaMemPoolAttrReleaseThreshold)
        return call_refuse(cudaErrorNotSupported,
                           "memory pool attribute %d is not implemented on the CPU engine",
                           attribute);
    return from ? ANSWER(to, *from) : call_fail_null("value");
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute,
                                    void *value) {
    return RUNTIME_CALL(
        move_pool_attribute(pool, attribute, &default_pool.release_threshold, value));
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute,
                                    void *value) {
    return RUNTIME_CALL(
        move_pool_attribute(pool, attribute, value, &default_pool.release_threshold));
}
