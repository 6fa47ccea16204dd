// Allocating and freeing. An allocation gets padding after it, which keeps its address the one that
// the driver gave, as IPC and the pointer queries need.
#include "check/faults.h"
#include "check/installed.h"
#include "finding/settings.h"
#include "gpu/faults/faults.h"
#include "gpu/forward/forward.h"
#include "gpu/memory/own_memory.h"
#include "gpu/memory/padding.h"
#include "gpu/memory/pattern.h"
#include "gpu/memory/quarantine.h"
#include "gpu/memory/writes.h"
#include "gpu/streams/order.h"
#include "gpu/streams/transfers.h"
#include "loader/watched_calls.h"

enum { PITCH_ALIGNMENT = 512, SEGMENT_STEP = 2 << 20 };

struct order {
    enum allocation_source source;
    enum object_kind kind;
    uint64_t size;
    bool is_padded;
    bool is_segment; // of PyTorch's cache, which a padding would make 2 MiB larger
};

static CUresult fail_to_allocate(struct call_in_flight *call, uint64_t size) {
    fail_call(call, CUDA_ERROR_OUT_OF_MEMORY, "it asks for %s bytes", GROUPED(size));
    engine_lock();
    const struct gpu_context *context = context_current();
    uint64_t ours = context ? context->padding_bytes + own_device_bytes(context) : 0;
    engine_unlock();
    if (ours && size <= context_free_bytes() + ours)
        fail_call(call, CUDA_ERROR_OUT_OF_MEMORY,
                  ", which might have fitted but for the %s that the memory check holds",
                  GROUPED(ours));
    return CUDA_ERROR_OUT_OF_MEMORY;
}

// Calls the driver with one argument grown, or if that leaves no room, as it was.
static CUresult forward_padded(struct call_in_flight *call, struct order *order, size_t argument,
                               uint64_t growth) {
    uint64_t asked = call->arguments[argument];
    engine_lock();
    order->is_padded =
        is_checking(CHECK_BIT(MEMORY)) && order->size && !order->is_segment &&
        padding_is_affordable(context_current(), order->source, order->kind, order->size);
    engine_unlock();
    call->arguments[argument] += order->is_padded ? growth : 0;
    CUresult result = forward(call);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && order->is_padded) {
        order->is_padded = false;
        call->arguments[argument] = asked;
        result = forward(call);
    }
    return result == CUDA_ERROR_OUT_OF_MEMORY ? fail_to_allocate(call, order->size) : result;
}

// `stream` is NULL unless the allocation is stream-ordered.
static void track(struct call_in_flight *call, struct order order, uint64_t address,
                  const CUstream *stream) {
    const struct host_stack *stack = stack_of(call);
    engine_lock();
    struct gpu_allocation *allocation = allocations_add(
        order.source, order.kind, address, order.size, order.is_padded ? PADDING_BYTES : 0);
    allocation->object.allocated.host = stack;
    allocation->context = context_current();
    padding_begin(allocation);
    if (order.kind == OBJECT_DEVICE)
        writes_note_unwritten((struct range){address, address + order.size});
    if (stream)
        activity_end(pool_activity_begin(call, *stream,
                                         (struct range){address, address + order.size},
                                         "allocation"),
                     true);
    engine_unlock();
    pattern_fill_allocation(address, stream);
}

// A pool may hold any kind of memory.
static enum object_kind kind_at(uint64_t address) {
    unsigned type = CU_MEMORYTYPE_DEVICE, is_managed = 0;
    driver.cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    driver.cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
    return is_managed ? OBJECT_MANAGED : type == CU_MEMORYTYPE_HOST ? OBJECT_PINNED : OBJECT_DEVICE;
}

static CUresult allocate(struct call_in_flight *call, enum object_kind kind,
                         const CUstream *stream) {
    enum allocation_source source = stream ? SOURCE_POOL : SOURCE_ALLOCATOR;
    const uint64_t *address = (const uint64_t *)call->arguments[0];
    struct order order = {source, kind, call->arguments[1]};
    order.is_segment = source == SOURCE_ALLOCATOR && !(order.size % SEGMENT_STEP) &&
                       !strcmp(path_basename(native_caller()), TORCH_CUDA_LIBRARY);
    CUresult result = forward_padded(call, &order, 1, PADDING_BYTES);
    if (result || !order.size || !*address)
        return result;
    order.kind = source == SOURCE_POOL ? kind_at(*address) : kind;
    track(call, order, *address, stream);
    return result;
}

static CUresult allocate_device(struct call_in_flight *call) {
    return allocate(call, OBJECT_DEVICE, NULL);
}

static CUresult allocate_managed(struct call_in_flight *call) {
    return allocate(call, OBJECT_MANAGED, NULL);
}

static CUresult allocate_pinned(struct call_in_flight *call) {
    return allocate(call, OBJECT_PINNED, NULL);
}

static CUresult allocate_pitched(struct call_in_flight *call, const CUdeviceptr *address,
                                 const size_t *pitch, size_t width, size_t height) {
    struct order order = {SOURCE_ALLOCATOR, OBJECT_DEVICE,
                          round_up(width, PITCH_ALIGNMENT) * height};
    CUresult result = forward_padded(call, &order, 3, 1);
    if (!result && order.size) {
        order.size = *pitch * height;
        order.is_padded &= *pitch >= PADDING_BYTES;
        track(call, order, *address, NULL);
    }
    return result;
}

// What a graph allocates is learnt when the graph is instantiated.
static CUresult allocate_in_stream(struct call_in_flight *call, size_t stream_argument) {
    CUstream stream = stream_of(call, (CUstream)call->arguments[stream_argument]);
    return is_being_captured(stream) ? forward(call) : allocate(call, OBJECT_DEVICE, &stream);
}

static CUresult allocate_async(struct call_in_flight *call) {
    return allocate_in_stream(call, 2);
}

static CUresult allocate_from_pool(struct call_in_flight *call) {
    return allocate_in_stream(call, 3);
}

static CUresult fail_to_free(struct call_in_flight *call, uint64_t address, CUresult result) {
    struct finding_builder builder;
    if (result != CUDA_ERROR_INVALID_VALUE || !is_checking(CHECK_BIT(MEMORY)))
        return result;
    call->is_quiet = true;
    if (!builder_begin(&builder,
                       (struct occurrence){FINDING_INVALID_FREE, stack_of(call), .count = 1}))
        return result;
    engine_lock();
    const struct gpu_allocation *allocation = allocation_at(address);
    const struct object *object = allocation ? &allocation->object : NULL;
    describe_bad_free(&builder, call->name, address, object, object ? object->base : 0);
    builder_add_host(&builder, "free", "called", call->stack)->is_culprit = true;
    builder_add_history(&builder, object);
    engine_unlock();
    builder_send(&builder);
    return result;
}

// External buffers and pointers imported from a pool are freed like any other.
static bool can_free(const struct gpu_allocation *allocation, uint64_t address, bool is_host) {
    if (!allocation || allocation->object.is_freed || allocation->object.base != address)
        return false;
    if (allocation->source == SOURCE_POOL || allocation->is_freed_by_program)
        return !is_host;
    return allocation->source == SOURCE_ALLOCATOR && allocation->object.kind != OBJECT_REGISTERED &&
           (allocation->object.kind == OBJECT_PINNED) == is_host;
}

static void judge_free(struct call_in_flight *call, const struct gpu_allocation *allocation,
                       const CUstream *stream) {
    struct range range = {allocation->object.base, allocation_end(allocation)};
    if (stream)
        activity_end(pool_activity_begin(call, *stream, range, "free"), true);
    else if (allocation->source == SOURCE_POOL)
        activities_check_free(range, call->name, call->stack);
}

// The record is marked first, so that another thread that gets the address finds it free.
static CUresult release(struct call_in_flight *call, uint64_t address, bool is_host,
                        const CUstream *stream) {
    const struct host_stack *stack = address ? stack_of(call) : NULL;
    engine_lock();
    struct gpu_allocation *allocation = allocation_at(address);
    bool is_valid = can_free(allocation, address, is_host),
         is_ours = (allocation && allocation->is_held) || own_memory_holds(address),
         will_hold = is_valid && !pool_at(address) && quarantine_has_room_for(allocation) &&
                     (stream ? allocation->source == SOURCE_POOL &&
                                   allocation->object.kind == OBJECT_DEVICE &&
                                   allocation->context == context_current()
                             : allocation->source == SOURCE_ALLOCATOR);
    bool waits = is_valid && !stream && allocation->source != SOURCE_POOL;
    if (is_valid) {
        judge_free(call, allocation, stream);
        allocation->is_held = will_hold;
        if (!will_hold)
            padding_end(allocation);
        allocation_mark_freed(allocation, stack);
    }
    engine_unlock();
    if (is_ours)
        return fail_to_free(call, address, CUDA_ERROR_INVALID_VALUE);
    if (waits) // for every device that can use the memory
        order_host_waits_for_all();
    if (!will_hold)
        return fail_to_free(call, address, forward(call));
    if (stream)
        return quarantine_add_in_stream(allocation, *stream);
    CUresult result = faults_settle(allocation->context); // as the driver's own free would wait
    quarantine_add(allocation);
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
    struct gpu_allocation *allocation = allocation_at(address);
    if (allocation)
        allocation->is_excused = true;
    engine_unlock();
    return forward(call);
}

// The length must be that of the whole allocation as the driver knows it, for which 0 stands.
static CUresult attach(struct call_in_flight *call, CUstream stream, CUdeviceptr address,
                       size_t length) {
    order_submit(stream_of(call, stream), NULL, NULL);
    engine_lock();
    const struct gpu_allocation *allocation = allocation_at(address);
    if (allocation && allocation->padding && allocation->object.base == address &&
        allocation->object.size == length)
        call->arguments[2] = 0;
    engine_unlock();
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
    HOOK(cuStreamAttachMemAsync, attach),
    {0},
};
