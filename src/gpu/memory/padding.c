#include "gpu/memory/padding.h"

#include "check/finding_builder.h"

// Measured with driver 580: sizes up to half a block share blocks, and others take whole ones.
enum { GRANULE_BYTES = 512, BLOCK_BYTES = 2 << 20 };
// The part of the device's memory that padding may take. The last quarter of that is kept for the
// allocations whose padding is cheap.
enum { SHARE = 64, COSTLY_BYTES = 64 << 10 };

static uint64_t footprint(enum allocation_source source, uint64_t size) {
    size = round_up(MAX(size, 1), GRANULE_BYTES);
    if (source == SOURCE_POOL)
        return size;
    return size > BLOCK_BYTES / 2 ? round_up(size, BLOCK_BYTES)
                                  : BLOCK_BYTES / (BLOCK_BYTES / MAX(size, GRANULE_BYTES));
}

static uint64_t cost_of(enum allocation_source source, enum object_kind kind, uint64_t size) {
    return kind == OBJECT_DEVICE ? footprint(source, size + PADDING_BYTES) - footprint(source, size)
                                 : 0;
}

bool padding_is_affordable(const struct gpu_context *context, enum allocation_source source,
                           enum object_kind kind, uint64_t size) {
    if (!context || size > context->memory_bytes)
        return size <= INT64_MAX;
    uint64_t cost = cost_of(source, kind, size), budget = context->memory_bytes / SHARE;
    if (!cost || context->padding_bytes + cost <= (cost < COSTLY_BYTES ? budget : budget / 4 * 3))
        return true;
    notice(MESSAGE_NOTE,
           "padding may take only 1/%d of the device's memory, so some buffers touch; an underrun "
           "of one, or an overrun from a pointer into its middle, may be missed",
           SHARE);
    return false;
}

static uint64_t cost_paid(const struct gpu_allocation *allocation) {
    return allocation->padding
               ? cost_of(allocation->source, allocation->object.kind, allocation->object.size)
               : 0;
}

void padding_begin(const struct gpu_allocation *allocation) {
    if (allocation->context)
        allocation->context->padding_bytes += cost_paid(allocation);
}

void padding_end(struct gpu_allocation *allocation) {
    if (allocation->context)
        allocation->context->padding_bytes -= cost_paid(allocation);
    allocation->padding = 0;
}
