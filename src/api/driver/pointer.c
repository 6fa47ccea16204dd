// The driver's entry points for asking about a pointer.
#include "api/context.h"
#include "api/memory/allocation.h"
#include "api/memory/pool.h"

struct answer {
    uint64_t value;
    size_t size; // 0 if there is no such attribute
};

// A pointer to no object has 0 for everything, but for the range and the device.
static struct answer attribute_of(const struct object *object, CUdeviceptr address, int attribute) {
    static const struct object NO_OBJECT;
    static const struct allocation NO_ALLOCATION;
    bool exists = object;
    object = exists ? object : &NO_OBJECT;
    const struct allocation *allocation = object->allocation ? object->allocation : &NO_ALLOCATION;
    bool is_host = object->kind == OBJECT_PINNED || object->kind == OBJECT_REGISTERED;
    bool is_managed = object_is_host_visible(object) && !is_host;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return (struct answer){
            !exists || allocation->pool ? 0 : (uintptr_t)(allocation->context ?: context_current()),
            8};
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return (struct answer){!exists   ? 0
                               : is_host ? CU_MEMORYTYPE_HOST
                                         : CU_MEMORYTYPE_DEVICE,
                               4};
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return (struct answer){exists ? address : 0, 8};
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return (struct answer){!exists || object_is_host_visible(object) ? address : 0, 8};
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return (struct answer){allocation->synchronises_copies, 4};
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return (struct answer){allocation->id, 8};
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return (struct answer){is_managed, 4};
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return (struct answer){exists ? object->device : (uint32_t)CU_DEVICE_INVALID, 4};
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return (struct answer){object->base, 8};
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return (struct answer){object->size, 8};
    case CU_POINTER_ATTRIBUTE_MAPPED: return (struct answer){exists, 4};
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return (struct answer){exists ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : 0, 4};
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return (struct answer){allocation->pool ? (uintptr_t)allocation->pool->handle : 0, 8};
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return (struct answer){0, 4};
    default: return (struct answer){0};
    }
}

static status get(void *data, int attribute, CUdeviceptr address) {
    struct answer answer = attribute_of(allocation_at(address), address, attribute);
    if (!answer.size)
        return call_fail(cudaErrorInvalidValue, "there is no attribute number %d", attribute);
    if (!data)
        return call_fail_null("data");
    memcpy(data, &answer.value, answer.size);
    return cudaSuccess;
}

// Libraries ask this to learn what kind of pointer they have been given.
CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
    return DRIVER_QUERY(({
        const struct object *object = allocation_at(address);
        !object ||
                (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !object_is_host_visible(object))
            ? call_fail_quietly(cudaErrorInvalidValue)
            : get(data, attribute, address);
    }));
}

static status get_each(unsigned count, const CUpointer_attribute *attributes, void **data,
                       CUdeviceptr address) {
    if (!attributes || !data)
        return call_fail_null(data ? "attributes" : "data");
    for (unsigned i = 0; i < count; i++)
        TRY(get(data[i], attributes[i], address));
    return cudaSuccess;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                CUdeviceptr address) {
    return DRIVER_QUERY(get_each(count, attributes, data, address));
}

static status set(const unsigned *value, int attribute, CUdeviceptr address) {
    const struct object *object = allocation_at(address);
    if (!value || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS || !object || !object->allocation)
        return call_fail(
            cudaErrorInvalidValue,
            "only CU_POINTER_ATTRIBUTE_SYNC_MEMOPS can be set, and only on an allocation");
    object->allocation->synchronises_copies = *value;
    return cudaSuccess;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address) {
    return DRIVER_QUERY(set(value, attribute, address));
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

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
    return DRIVER_CALL(address_range(base, size, address));
}
