#include "gpu/memory/quarantine.h"

#include "gpu/memory/padding.h"

enum { MAX_HELD_BYTES = 256 << 20, MAX_HELD = 1024, RING = MAX_HELD + 1 };

struct held {
    struct gpu_allocation *allocation; // NULL once it has left
    uint64_t address;
    bool is_pinned;
    // For a pool's memory, the free's place in its stream.
    CUevent event;
    uint64_t stream;
};

struct queue {
    struct held ring[RING];
    size_t oldest, count;
    uint64_t bytes;
};

struct quarantine {
    struct queue plain, pooled;
    CUstream stream; // on which pools get their memory back, when there is no other
};

typedef VEC(struct held) leavers;

bool quarantine_has_room_for(const struct gpu_allocation *allocation) {
    return is_checking(CHECK_BIT(MEMORY)) && allocation->context && !allocation->context->is_gone &&
           allocation->object.size <= MAX_HELD_BYTES / 2 && !engine.captures;
}

static struct quarantine *quarantine_of(struct gpu_context *context) {
    return context->quarantine = context->quarantine ?: NEW(struct quarantine);
}

static struct held *held_at(struct queue *queue, size_t index) {
    return &queue->ring[(queue->oldest + index) % RING];
}

static void push(struct queue *queue, struct gpu_allocation *allocation, CUevent event,
                 uint64_t stream) {
    *held_at(queue, queue->count++) =
        (struct held){allocation, allocation->object.base, allocation->object.kind == OBJECT_PINNED,
                      event, stream};
    queue->bytes += allocation->object.size;
}

static bool is_over_full(const struct queue *queue) {
    return queue->count > MAX_HELD || queue->bytes > MAX_HELD_BYTES;
}

static void take_out(struct queue *queue, bool is_oldest, leavers *out) {
    struct held held = *held_at(queue, is_oldest ? 0 : queue->count - 1);
    queue->oldest = (queue->oldest + is_oldest) % RING;
    queue->count--;
    queue->bytes -= held.allocation->object.size;
    padding_end(held.allocation);
    allocation_end_hold(held.allocation);
    held.allocation = NULL;
    vec_push(out, held);
}

static leavers take_all(struct queue *queue) {
    leavers all = {0};
    while (queue->count)
        take_out(queue, true, &all);
    return all;
}

static void free_plain(const struct gpu_context *context, leavers *leaving) {
    if (leaving->count && context_enter(context)) {
        EACH(held, leaving) {
            if (held->is_pinned)
                driver.cuMemFreeHost((void *)held->address);
            else
                driver.cuMemFree(held->address);
        }
        context_leave();
    }
    vec_deinit(leaving);
}

static void free_in_stream(leavers *leaving, CUstream stream) {
    EACH(held, leaving) {
        driver.cuMemFreeAsync(held->address, stream);
        driver.cuEventDestroy(held->event);
    }
    vec_deinit(leaving);
}

void quarantine_add(struct gpu_allocation *allocation) {
    struct gpu_context *context = allocation->context;
    leavers leaving = {0};
    engine_lock();
    struct queue *queue = &quarantine_of(context)->plain;
    push(queue, allocation, NULL, 0);
    while (is_over_full(queue))
        take_out(queue, true, &leaving);
    engine_unlock();
    free_plain(context, &leaving);
}

// The oldest is freed in this stream if it need not wait for another. If it must, the newest goes.
CUresult quarantine_add_in_stream(struct gpu_allocation *allocation, CUstream stream) {
    CUevent event = NULL;
    leavers leaving = {0};
    uint64_t identity = stream_identity(stream);
    CUresult result = driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING)
                          ?: driver.cuEventRecord(event, stream);
    engine_lock();
    struct queue *queue = &quarantine_of(allocation->context)->pooled;
    push(queue, allocation, event, identity);
    while (is_over_full(queue)) {
        const struct held *oldest = held_at(queue, 0);
        take_out(queue, oldest->stream == identity || !driver.cuEventQuery(oldest->event),
                 &leaving);
    }
    engine_unlock();
    free_in_stream(&leaving, stream);
    return result;
}

static bool empty_pools(struct gpu_context *context, bool may_wait) {
    engine_lock();
    struct quarantine *quarantine = quarantine_of(context);
    leavers leaving = take_all(&quarantine->pooled);
    bool has_any = leaving.count && context_enter(context), is_idle = true;
    if (has_any && !quarantine->stream)
        driver.cuStreamCreate(&quarantine->stream, CU_STREAM_NON_BLOCKING);
    engine_unlock();
    if (has_any) {
        is_idle = !driver.cuStreamQuery(quarantine->stream);
        EACH(held, &leaving)
            if (driver.cuEventQuery(held->event) == CUDA_ERROR_NOT_READY)
                is_idle &= driver.cuStreamWaitEvent(quarantine->stream, held->event, 0) != 0;
        free_in_stream(&leaving, quarantine->stream);
        if (is_idle || may_wait)
            driver.cuStreamSynchronize(quarantine->stream);
        context_leave();
    }
    vec_deinit(&leaving);
    return has_any;
}

void quarantine_empty_pools(struct gpu_context *context) {
    empty_pools(context, false);
}

bool quarantine_empty(struct gpu_context *context) {
    engine_lock();
    leavers leaving = take_all(&quarantine_of(context)->plain);
    engine_unlock();
    bool has_any = leaving.count;
    free_plain(context, &leaving);
    return empty_pools(context, true) || has_any;
}

void quarantine_forget(struct gpu_context *context) {
    engine_lock();
    leavers plain = take_all(&quarantine_of(context)->plain),
            pooled = take_all(&context->quarantine->pooled);
    engine_unlock();
    vec_deinit(&plain);
    vec_deinit(&pooled);
}

uint64_t quarantine_device_bytes(const struct gpu_context *context) {
    engine_lock();
    struct quarantine *quarantine = context->quarantine;
    uint64_t bytes = quarantine ? quarantine->pooled.bytes : 0;
    for (size_t i = 0; quarantine && i < quarantine->plain.count; i++) {
        const struct object *object = &held_at(&quarantine->plain, i)->allocation->object;
        bytes += object->kind == OBJECT_DEVICE ? object->size : 0;
    }
    engine_unlock();
    return bytes;
}
