// Allocating and freeing. An allocation gets padding after it, which keeps its address the one that
// the driver gave, as IPC and the pointer queries need.
#include "check/faults.h"
#include "gpu/forward/forward.h"
#include "gpu/quarantine.h"

enum { PADDING = 256 };

// Calls the driver with one argument grown, or if that leaves no room, as it was.
static CUresult forward_padded(struct call_in_flight *call, size_t argument, uint64_t growth,
                               bool *is_padded) {
    uint64_t asked = call->arguments[argument];
    *is_padded = is_checking(CHECK_BIT(MEMORY)) && asked && asked < UINT64_MAX - growth;
    call->arguments[argument] += *is_padded ? growth : 0;
    CUresult result = forward(call);
    if (result != CUDA_ERROR_OUT_OF_MEMORY || !*is_padded)
        return result;
    *is_padded = false;
    call->arguments[argument] = asked;
    return forward(call);
}

static void track(struct call_in_flight *call, enum allocation_source source, enum object_kind kind,
                  struct range range, bool is_padded) {
    const struct host_stack *stack = stack_of(call);
    engine_lock();
    uint32_t padding = is_padded ? PADDING : 0;
    struct allocation *allocation =
        allocations_add(source, kind, range.start, range.end - range.start + padding);
    allocation->object.size = allocation->object.accessible = range.end - range.start;
    allocation->object.allocated.host = stack;
    allocation->context = context_current();
    allocation->padding = padding;
    if (kind == OBJECT_DEVICE)
        allocation_begin_unwritten(allocation);
    engine_unlock();
}

static CUresult allocate(struct call_in_flight *call, enum allocation_source source,
                         enum object_kind kind) {
    const uint64_t *address = (const uint64_t *)call->arguments[0], size = call->arguments[1];
    bool is_padded = false;
    CUresult result = forward_padded(call, 1, PADDING, &is_padded);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return fail_call(call, result, "it asks for %s bytes", GROUPED(size));
    if (!result && size && *address)
        track(call, source, kind, (struct range){*address, *address + size}, is_padded);
    return result;
}

static CUresult allocate_device(struct call_in_flight *call) {
    return allocate(call, SOURCE_ALLOCATOR, OBJECT_DEVICE);
}

static CUresult allocate_managed(struct call_in_flight *call) {
    return allocate(call, SOURCE_ALLOCATOR, OBJECT_MANAGED);
}

static CUresult allocate_pinned(struct call_in_flight *call) {
    return allocate(call, SOURCE_ALLOCATOR, OBJECT_PINNED);
}

static CUresult allocate_pitched(struct call_in_flight *call, const CUdeviceptr *address,
                                 const size_t *pitch, size_t width, size_t height) {
    bool is_padded = false;
    CUresult result = forward_padded(call, 3, 1, &is_padded);
    if (!result && width && height)
        track(call, SOURCE_ALLOCATOR, OBJECT_DEVICE,
              (struct range){*address, *address + *pitch * height}, is_padded && *pitch >= PADDING);
    return result;
}

// What a graph allocates is learnt when the graph is instantiated.
static CUresult allocate_in_stream(struct call_in_flight *call, size_t stream_argument) {
    CUstream stream = stream_of(call, (CUstream)call->arguments[stream_argument]);
    return is_being_captured(stream) ? forward(call) : allocate(call, SOURCE_POOL, OBJECT_DEVICE);
}

static CUresult allocate_async(struct call_in_flight *call) {
    return allocate_in_stream(call, 2);
}

static CUresult allocate_from_pool(struct call_in_flight *call) {
    return allocate_in_stream(call, 3);
}

static CUresult fail_to_free(struct call_in_flight *call, uint64_t address, CUresult result) {
    struct draft draft;
    if (result != CUDA_ERROR_INVALID_VALUE || !is_checking(CHECK_BIT(MEMORY)))
        return result;
    call->is_quiet = true;
    if (!draft_begin(&draft, (struct occurrence){FINDING_INVALID_FREE, stack_of(call), .count = 1}))
        return result;
    engine_lock();
    const struct allocation *allocation = allocation_at(address);
    const struct object *object = allocation ? &allocation->object : NULL;
    describe_bad_free(&draft, call->name, address, object, object ? object->base : 0);
    draft_add_host(&draft, "free", "called", call->stack)->is_culprit = true;
    draft_add_history(&draft, object);
    engine_unlock();
    draft_send(&draft);
    return result;
}

static bool can_free(const struct allocation *allocation, uint64_t address, bool is_host) {
    return allocation && !allocation->object.is_freed && allocation->object.base == address &&
           allocation->source <= SOURCE_POOL && allocation->object.kind != OBJECT_REGISTERED &&
           (allocation->object.kind == OBJECT_PINNED) == is_host;
}

// Stands in for the wait that the driver's own free implies, or for the free's place in the stream.
static CUresult await_last_use(struct allocation *allocation, const CUstream *stream) {
    if (!stream)
        return context_settle(allocation->context);
    CUevent event = NULL;
    CUresult result = driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
    if (!result && (result = driver.cuEventRecord(event, *stream)))
        driver.cuEventDestroy(event);
    allocation->freed_event = result ? NULL : event;
    return result;
}

// The record is marked first, so that another thread that gets the address finds it free.
static CUresult release(struct call_in_flight *call, uint64_t address, bool is_host,
                        const CUstream *stream) {
    const struct host_stack *stack = address ? stack_of(call) : NULL;
    engine_lock();
    struct allocation *allocation = allocation_at(address);
    bool is_valid = can_free(allocation, address, is_host),
         is_ours = allocation && allocation->is_held,
         will_hold =
             is_valid && quarantine_has_room_for(allocation) &&
             (stream ? allocation->source == SOURCE_POOL && allocation->context == context_current()
                     : allocation->source == SOURCE_ALLOCATOR);
    if (is_valid) {
        allocation->is_held = will_hold;
        allocation->padding = will_hold ? allocation->padding : 0;
        allocation_mark_freed(allocation, stack);
    }
    engine_unlock();
    if (is_ours)
        return fail_to_free(call, address, CUDA_ERROR_INVALID_VALUE);
    if (!will_hold)
        return fail_to_free(call, address, forward(call));
    CUresult result = await_last_use(allocation, stream);
    engine_lock();
    quarantine_add(allocation);
    engine_unlock();
    return result;
}

static CUresult free_device(struct call_in_flight *call, CUdeviceptr address) {
    return release(call, address, false, NULL);
}

static CUresult free_pinned(struct call_in_flight *call, void *pointer) {
    return release(call, (uint64_t)pointer, true, NULL);
}

static CUresult free_async(struct call_in_flight *call, CUdeviceptr address, CUstream stream) {
    stream = stream_of(call, stream);
    if (!is_being_captured(stream))
        return release(call, address, false, &stream);
    // It is freed when the graph runs, which may be never, so it is left alive and is no leak.
    engine_lock();
    struct allocation *allocation = allocation_at(address);
    if (allocation)
        allocation->object.allocated.host = NULL;
    engine_unlock();
    return forward(call);
}

static CUresult get_address_range(struct call_in_flight *call, const CUdeviceptr *base,
                                  size_t *size, CUdeviceptr address) {
    (void)base;
    CUresult result = forward(call);
    engine_lock();
    const struct allocation *allocation = allocation_at(address);
    if (allocation && allocation->is_held)
        result = CUDA_ERROR_NOT_FOUND;
    else if (!result && size && allocation && allocation->padding)
        *size = allocation->object.size;
    engine_unlock();
    return result;
}

static CUresult get_info(struct call_in_flight *call, size_t *free_bytes) {
    CUresult result = forward(call);
    engine_lock();
    if (!result && free_bytes)
        *free_bytes += quarantine_device_bytes(context_current());
    engine_unlock();
    return result;
}

// These show how much of a pool is in use.
static CUresult empty_quarantine_first(struct call_in_flight *call) {
    quarantine_empty();
    return forward(call);
}

const struct hook allocation_hooks[] = {
    HOOK_V2(cuMemAlloc, allocate_device),
    HOOK_V2(cuMemAllocPitch, allocate_pitched),
    HOOK(cuMemAllocManaged, allocate_managed),
    HOOK_V2(cuMemAllocHost, allocate_pinned),
    HOOK(cuMemHostAlloc, allocate_pinned),
    HOOK(cuMemAllocAsync, allocate_async),
    HOOK(cuMemAllocFromPoolAsync, allocate_from_pool),
    HOOK_V2(cuMemFree, free_device),
    HOOK(cuMemFreeHost, free_pinned),
    HOOK(cuMemFreeAsync, free_async),
    HOOK_V2(cuMemGetAddressRange, get_address_range),
    HOOK_V2(cuMemGetInfo, get_info),
    HOOK(cuMemPoolTrimTo, empty_quarantine_first),
    HOOK(cuMemPoolGetAttribute, empty_quarantine_first),
    HOOK(cuMemPoolDestroy, empty_quarantine_first),
    {0},
};
