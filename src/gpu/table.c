// Uploads the table in which kernels look up the pointers that they load.
//
// A launch keeps the table that was current when it was made, so nothing that the host allocates or
// frees afterwards can change its verdicts. Tables follow each other round a ring.
#include "gpu/allocations.h"

enum { RING_BYTES = 8 << 20, TABLES_IN_RING = 16, TABLE_ALIGNMENT = 256, HINTS_FOR_EACH = 8 };

static void add_entry(struct text *bytes, const struct allocation *allocation) {
    uint64_t base = allocation->object.base, end = allocation_end(allocation);
    struct table_entry entry = {base,
                                end | (allocation_is_exact(allocation) ? 0 : ENTRY_HAS_NEIGHBOUR)};
    text_append(bytes, &entry, sizeof entry);
    struct bounds_table *table = (struct bounds_table *)bytes->bytes;
    // Most pointers are to an object's start, so that takes a hint from any other's middle.
    for (uint64_t step = 0; step < HINTS_FOR_EACH && table->count <= UINT16_MAX; step++) {
        uint64_t address = base + (step << HINT_SHIFT);
        uint16_t *hint = &table->hints[table_hint(address)];
        if (address < end && (!step || !*hint))
            *hint = (uint16_t)table->count;
    }
    table->count++;
}

static void build(struct text *bytes) {
    static const struct bounds_table EMPTY = {.count = 1};
    text_append(bytes, &EMPTY, sizeof EMPTY);
    text_append(bytes, &(struct table_entry){0}, sizeof(struct table_entry));
    for (const struct allocation *each = allocation_after(0); each;
         each = allocation_after(each->object.base))
        if (!each->object.is_freed)
            add_entry(bytes, each);
}

// Going round means waiting for the launches that may read the oldest tables. Where that cannot be
// done, or would be too often, the old ring is left behind.
static bool make_room(struct context *context, size_t size) {
    if (context->ring_used + size <= context->ring_size)
        return true;
    if (size * TABLES_IN_RING <= context->ring_size && !engine.captures) {
        driver.cuCtxSynchronize();
    } else {
        CUdeviceptr ring = 0;
        size_t ring_size = MAX(RING_BYTES, 2 * size * TABLES_IN_RING);
        if (driver.cuMemAlloc(&ring, ring_size))
            return false;
        context->ring = ring;
        context->ring_size = ring_size;
    }
    context->ring_used = 0;
    return true;
}

uint64_t bounds_table(struct context *context) {
    if (context->table_generation == allocations_generation)
        return context->table;
    struct text bytes = {0};
    build(&bytes);
    size_t size = round_up(bytes.length, TABLE_ALIGNMENT);
    bool is_uploaded =
        make_room(context, size) && context_copy(context, context->ring + context->ring_used,
                                                 (uint64_t)bytes.bytes, bytes.length);
    text_deinit(&bytes);
    if (!is_uploaded)
        return 0;
    context->table = context->ring + context->ring_used;
    context->table_generation = allocations_generation;
    context->ring_used += size;
    return context->table;
}
