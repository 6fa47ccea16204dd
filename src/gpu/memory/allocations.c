#include "gpu/memory/allocations.h"

#include "gpu/memory/table/new_allocations.h"

#include <search.h>

enum { MAX_FREED_RECORDS = 1 << 14, MAX_WRITTEN_RANGES = 64, MAX_SHIFT = 1 << 16 };

uint64_t allocations_generation;

static void *records; // a tree, by address
static _Atomic uint64_t epoch = 1;
// Two rings.
static struct range changes[REMEMBERED_CHANGES];
static struct gpu_allocation *freed[MAX_FREED_RECORDS];

static int compare_records(const void *a, const void *b) {
    return COMPARE(((const struct gpu_allocation *)a)->object.base,
                   ((const struct gpu_allocation *)b)->object.base);
}

// The last record that starts at or below the address, and the next.
struct neighbours {
    uint64_t address;
    struct gpu_allocation *below, *above;
};

static int note_neighbour(const void *key, const void *record) {
    struct neighbours *found = (struct neighbours *)key;
    struct gpu_allocation *allocation = (struct gpu_allocation *)record;
    bool is_below = allocation->object.base <= found->address;
    *(is_below ? &found->below : &found->above) = allocation;
    return is_below ? 1 : -1;
}

// A search that never matches passes both on its way down.
static struct neighbours neighbours_of(uint64_t address) {
    struct neighbours found = {address};
    tfind(&found, &records, note_neighbour);
    return found;
}

struct gpu_allocation *allocation_at(uint64_t address) {
    struct gpu_allocation *below = neighbours_of(address).below;
    return below && address < allocation_end(below) + below->padding ? below : NULL;
}

struct gpu_allocation *allocation_after(uint64_t address) {
    return neighbours_of(address).above;
}

static void note_change(const struct gpu_allocation *allocation) {
    changes[allocations_generation++ % REMEMBERED_CHANGES] =
        (struct range){allocation->object.base, allocation_end(allocation)};
}

struct range allocations_change(uint64_t generation) {
    return changes[generation % REMEMBERED_CHANGES];
}

// The quarantine, a module or the checkers may still refer to some.
static void free_if_unused(struct gpu_allocation *allocation) {
    if (!allocation->is_held && !allocation->mirror && allocation->source != SOURCE_MODULE)
        free(allocation);
}

static void discard(struct gpu_allocation *allocation) {
    if (!allocation->object.is_freed)
        note_change(allocation);
    if (allocation->place_among_freed)
        *allocation->place_among_freed = NULL;
    if (allocation->previous)
        allocation->previous->next = allocation->next;
    if (allocation->next)
        allocation->next->previous = allocation->previous;
    tdelete(allocation, &records, compare_records);
    vec_deinit(&allocation->written);
    allocation->is_replaced = true;
    free_if_unused(allocation);
}

struct gpu_allocation *allocations_add(enum allocation_source source, enum object_kind kind,
                                       uint64_t base, uint64_t size, uint32_t padding) {
    struct neighbours around = neighbours_of(base + MAX(size + padding, 1) - 1);
    for (struct gpu_allocation *old;
         (old = around.below) && (old->object.base >= base || allocation_end(old) > base);) {
        around.below = old->previous;
        discard(old);
    }
    struct gpu_allocation *allocation = NEW(struct gpu_allocation);
    *allocation = (struct gpu_allocation){{base, size, .size = size, .kind = kind},
                                          source,
                                          around.below,
                                          around.above,
                                          .padding = padding};
    if (around.below)
        around.below->next = allocation;
    if (around.above)
        around.above->previous = allocation;
    if (!tsearch(allocation, &records, compare_records))
        alloc_fail(sizeof *allocation);
    note_change(allocation);
    new_allocations_add(base, base + size);
    return allocation;
}

static void add_mapping(struct range range, const struct host_stack *stack) {
    if (range.start < range.end)
        allocations_add(SOURCE_MAPPING, OBJECT_DEVICE, range.start, range.end - range.start, 0)
            ->object.allocated.host = stack;
}

static const struct gpu_allocation *mapping_at(uint64_t address) {
    const struct gpu_allocation *found = allocation_at(address);
    return found && found->source == SOURCE_MAPPING && !found->object.is_freed ? found : NULL;
}

void allocations_map(uint64_t base, uint64_t size, const struct host_stack *stack) {
    const struct gpu_allocation *below = mapping_at(base - 1), *above = mapping_at(base + size);
    add_mapping((struct range){below ? below->object.base : base,
                               above ? allocation_end(above) : base + size},
                stack);
}

void allocations_unmap(uint64_t base, uint64_t size, const struct host_stack *stack) {
    const struct gpu_allocation *mapping = mapping_at(base);
    if (!mapping)
        return;
    struct object whole = mapping->object;
    struct gpu_allocation *gap = allocations_add(SOURCE_MAPPING, OBJECT_DEVICE, base, size, 0);
    gap->object.allocated = whole.allocated;
    allocation_mark_freed(gap, stack);
    add_mapping((struct range){whole.base, base}, whole.allocated.host);
    add_mapping((struct range){base + size, whole.base + whole.size}, whole.allocated.host);
}

// It takes the place of the oldest, which is forgotten.
static void keep_among_freed(struct gpu_allocation *allocation) {
    static size_t count;
    struct gpu_allocation **place = &freed[count++ % MAX_FREED_RECORDS];
    if (*place)
        discard(*place);
    *place = allocation;
    allocation->place_among_freed = place;
}

void allocation_mark_freed(struct gpu_allocation *allocation, const struct host_stack *stack) {
    allocation->object.is_freed = true;
    allocation->object.accessible = 0;
    allocation->object.freed.host = stack;
    note_change(allocation);
    if (!allocation->is_held)
        keep_among_freed(allocation);
}

void allocation_end_hold(struct gpu_allocation *allocation) {
    allocation->is_held = false;
    if (allocation->is_replaced)
        free_if_unused(allocation);
    else
        keep_among_freed(allocation);
}

// What the runtime takes down as the process exits was leaked all the same. A pool's memory belongs
// to the device, and stays.
void allocations_forget_context(const struct gpu_context *context, const struct host_stack *stack) {
    EACH_ALLOCATION(each) {
        if (each->context != context || each->object.is_freed || engine.is_exiting)
            continue;
        if (each->source == SOURCE_POOL)
            each->is_excused = true;
        else
            allocation_mark_freed(each, stack);
    }
}

struct gpu_allocation *allocation_touched_by(const struct gpu_allocation *allocation) {
    struct gpu_allocation *below = allocation->previous;
    return below && !below->object.is_freed && allocation_end(below) == allocation->object.base
               ? below
               : NULL;
}

struct bounds bounds_of_pointer(uint64_t pointer) {
    const struct gpu_allocation *found = allocation_at(pointer);
    if (found && found->object.is_freed && found->is_held && pointer == found->object.base)
        return (struct bounds){pointer, 0, true};
    // Bounds that are not strict are only a first guess, which for a pointer just before an object
    // is that object.
    if (!found || pointer > allocation_end(found)) {
        const struct gpu_allocation *above = allocation_after(pointer);
        found = above && above->object.base - pointer < MAX_SHIFT ? above : found;
    }
    if (!found || found->object.is_freed)
        return (struct bounds){0};
    if (pointer != found->object.base || found->source == SOURCE_MAPPING)
        return (struct bounds){found->object.base, allocation_end(found)};
    // It may as well be the end of the object before.
    return (struct bounds){(allocation_touched_by(found) ?: found)->object.base,
                           allocation_end(found), true};
}

void allocation_begin_unwritten(struct gpu_allocation *allocation) {
    allocation->unwritten_epoch = epoch;
}

bool allocation_has_unwritten(const struct gpu_allocation *allocation) {
    return allocation->unwritten_epoch == epoch;
}

void allocation_note_write(struct gpu_allocation *allocation, uint64_t address, uint64_t size) {
    if (!allocation || !allocation_has_unwritten(allocation))
        return;
    uint64_t start = address - allocation->object.base;
    struct range range = {start, MIN(start + size, allocation->object.size)};
    if (allocation->written.count && vec_last(&allocation->written)->end == range.start)
        range.start = vec_pop(&allocation->written).start;
    if (range.start < range.end)
        vec_push(&allocation->written, range);
    if (allocation->written.count > MAX_WRITTEN_RANGES ||
        (!range.start && range.end == allocation->object.size))
        allocation->unwritten_epoch = 0;
}

void allocations_assume_written(void) {
    epoch++;
}
