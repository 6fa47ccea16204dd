// The runtime's entry points for allocating memory and asking about it.
#include "api/memory/allocation.h"
#include "api/memory/stream_memory.h"
#include "api/runtime/registry.h"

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
    return RUNTIME_CALL(stream_memory_allocate(pointer, size, NULL, stream));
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
    return RUNTIME_CALL(stream_memory_free((uint64_t)pointer, stream));
}

cudaError_t cudaHostRegister(void *host, size_t size, unsigned flags) {
    return RUNTIME_CALL(allocation_register(host, size, flags));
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

static struct cudaPointerAttributes attributes_of(void *pointer) {
    const struct object *object = allocation_at((uint64_t)pointer);
    if (!object)
        return (struct cudaPointerAttributes){cudaMemoryTypeUnregistered, cudaInvalidDeviceId, NULL,
                                              pointer};
    if (!object_is_host_visible(object))
        return (struct cudaPointerAttributes){cudaMemoryTypeDevice, object->device, pointer, NULL};
    bool is_pinned = object->kind == OBJECT_PINNED || object->kind == OBJECT_REGISTERED;
    return (struct cudaPointerAttributes){is_pinned ? cudaMemoryTypeHost : cudaMemoryTypeManaged,
                                          object->device, pointer, pointer};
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

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t size, cudaMemPool_t pool,
                                    cudaStream_t stream) {
    return RUNTIME_CALL(pool ? stream_memory_allocate(pointer, size, pool, stream)
                             : call_fail_null("memPool"));
}
