#include "gpu/quarantine.h"

enum { MAX_HELD_BYTES = 256 << 20, MAX_HELD = 1024 };

static struct allocation *held[MAX_HELD]; // a ring, which may have gaps
static size_t oldest, count;
static uint64_t held_bytes;

bool quarantine_has_room_for(const struct allocation *allocation) {
    return allocation->padding && allocation->object.size <= MAX_HELD_BYTES / 2 && !engine.captures;
}

static void drop(struct allocation **place) {
    (*place)->is_held = false;
    (*place)->padding = 0;
    held_bytes -= (*place)->object.size;
    *place = NULL;
}

static void give_back(const struct allocation *allocation) {
    uint64_t base = allocation->object.base;
    CUstream stream = allocation->context->stream;
    if (allocation->freed_event) {
        // The engine's own stream must never wait for the program's.
        driver.cuEventSynchronize(allocation->freed_event);
        driver.cuEventDestroy(allocation->freed_event);
        driver.cuMemFreeAsync(base, stream);
        driver.cuStreamSynchronize(stream);
    } else if (allocation->object.kind == OBJECT_PINNED) {
        driver.cuMemFreeHost((void *)base);
    } else {
        driver.cuMemFree(base);
    }
}

static void release_oldest(void) {
    struct allocation **place = &held[oldest];
    oldest = (oldest + 1) % MAX_HELD;
    count--;
    if (!*place)
        return;
    if (context_enter((*place)->context)) {
        give_back(*place);
        context_leave();
    }
    drop(place);
}

void quarantine_add(struct allocation *allocation) {
    while (count == MAX_HELD || held_bytes + allocation->object.size > MAX_HELD_BYTES)
        release_oldest();
    held[(oldest + count++) % MAX_HELD] = allocation;
    held_bytes += allocation->object.size;
    allocation->is_held = true;
}

bool quarantine_empty(void) {
    engine_lock();
    CUstreamCaptureMode mode = capture_relax();
    bool held_anything = count;
    while (count)
        release_oldest();
    capture_restore(mode);
    engine_unlock();
    return held_anything;
}

void quarantine_forget(const struct context *context) {
    for (size_t i = 0; i < MAX_HELD; i++)
        if (held[i] && held[i]->context == context)
            drop(&held[i]);
}

uint64_t quarantine_device_bytes(const struct context *context) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < MAX_HELD; i++)
        if (held[i] && held[i]->context == context && held[i]->object.kind == OBJECT_DEVICE)
            bytes += held[i]->object.size;
    return bytes;
}
