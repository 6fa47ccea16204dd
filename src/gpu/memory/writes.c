#include "gpu/memory/writes.h"

#include "gpu/filter/filter.h"

enum { MAX_UNWRITTEN_RANGES = 64 };

_Atomic uint64_t writes_clock;

static _Atomic uint64_t epoch = 1, last_unseen;

bool allocation_has_unwritten(const struct gpu_allocation *allocation) {
    return allocation->unwritten_epoch == epoch && allocation->unwritten.count;
}

static void keep_unwritten(struct gpu_allocation *allocation, struct range range) {
    if (range.start < range.end && allocation->unwritten.count < MAX_UNWRITTEN_RANGES)
        vec_push(&allocation->unwritten, range);
}

void writes_note_unwritten(struct range range) {
    struct gpu_allocation *allocation = allocation_at(range.start);
    if (allocation->is_exported)
        return;
    if (allocation->unwritten_epoch != epoch)
        allocation->unwritten.count = 0;
    allocation->unwritten_epoch = epoch;
    keep_unwritten(allocation, range);
}

void writes_forget_unwritten(void) {
    epoch++;
}

static void drop_unwritten(struct gpu_allocation *allocation, struct range range) {
    for (size_t i = allocation->unwritten.count; i--;) {
        struct range old = allocation->unwritten.items[i];
        if (!ranges_overlap(old, range))
            continue;
        allocation->unwritten.items[i] = vec_pop(&allocation->unwritten);
        keep_unwritten(allocation, (struct range){old.start, range.start});
        keep_unwritten(allocation, (struct range){range.end, old.end});
    }
}

void writes_note(struct range range) {
    filter_before_write(range);
    for (struct gpu_allocation *allocation = allocation_at(range.start);
         allocation && allocation->object.base < range.end; allocation = allocation->next) {
        allocation->last_write = ++writes_clock;
        if (allocation_has_unwritten(allocation))
            drop_unwritten(allocation, range);
    }
}

void writes_note_anywhere(void) {
    filter_before_write((struct range){0, UINT64_MAX});
    epoch++;
    last_unseen = ++writes_clock;
}

bool writes_were_unseen_since(uint64_t time) {
    return last_unseen > time;
}

bool writes_spared(struct range range, uint64_t time) {
    const struct gpu_allocation *allocation = allocation_at(range.start);
    return allocation && !allocation->object.is_freed && allocation->last_write <= time &&
           last_unseen <= time && range.end <= allocation_end(allocation) &&
           !object_is_host_visible(&allocation->object) && !allocation->is_exported &&
           allocation->source <= SOURCE_MODULE;
}
