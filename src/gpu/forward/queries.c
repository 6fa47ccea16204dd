// Questions about memory, whose answers must show no padding, quarantine or headroom.
#include "gpu/code/headroom.h"
#include "gpu/forward/forward.h"
#include "gpu/memory/quarantine.h"

enum { NOWHERE = 1 }; // an address that the driver does not know

// Has the driver asked about nothing, if that is what the program has at the address. Returns the
// size to put in place of the driver's, or 0.
static size_t disguise(struct call_in_flight *call, size_t argument) {
    engine_lock();
    const struct gpu_allocation *allocation = allocation_at(call->arguments[argument]);
    size_t size = allocation && allocation->padding ? allocation->object.size : 0;
    if (allocation && allocation->is_held) {
        call->arguments[argument] = NOWHERE;
        size = 0;
    }
    engine_unlock();
    return size;
}

static CUresult get_address_range(struct call_in_flight *call, const CUdeviceptr *base,
                                  size_t *size) {
    (void)base;
    size_t own_size = disguise(call, 2);
    CUresult result = forward(call);
    if (!result && size && own_size)
        *size = own_size;
    return result;
}

static CUresult get_attribute(struct call_in_flight *call, size_t *value,
                              CUpointer_attribute attribute) {
    size_t own_size = disguise(call, 2);
    CUresult result = forward(call);
    if (!result && own_size && attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
        *value = own_size;
    return result;
}

static CUresult get_attributes(struct call_in_flight *call, unsigned count,
                               const CUpointer_attribute *attributes, size_t **values) {
    size_t own_size = disguise(call, 3);
    CUresult result = forward(call);
    for (unsigned i = 0; !result && own_size && i < count; i++)
        if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *values[i] = own_size;
    return result;
}

static CUresult get_info(struct call_in_flight *call, size_t *free_bytes) {
    CUresult result = forward(call);
    engine_lock();
    const struct gpu_context *context = !result && free_bytes ? context_current() : NULL;
    if (context)
        *free_bytes += quarantine_device_bytes(context) + headroom_spare_bytes(context) +
                       context->scratch.bytes;
    engine_unlock();
    return result;
}

// These show how much of a pool is in use.
static CUresult empty_pools_first(struct call_in_flight *call) {
    struct gpu_context *context = NULL;
    CUstreamCaptureMode mode = capture_relax();
    for (size_t i = 0; (context = context_at(i)); i++)
        quarantine_empty_pools(context);
    capture_restore(mode);
    return forward(call);
}

const struct hook query_hooks[] = {
    HOOK_V2(cuMemGetAddressRange, get_address_range),
    HOOK(cuPointerGetAttribute, get_attribute),
    HOOK(cuPointerGetAttributes, get_attributes),
    HOOK_V2(cuMemGetInfo, get_info),
    HOOK(cuMemPoolTrimTo, empty_pools_first),
    HOOK(cuMemPoolGetAttribute, empty_pools_first),
    HOOK(cuMemPoolDestroy, empty_pools_first),
    {0},
};
