#include "gpu/memory/allocations.h"

#include "gpu/filter/filter.h"
#include "gpu/memory/table/new_allocations.h"
#include "gpu/memory/writes.h"

enum { MAX_FREED_RECORDS = 1 << 14 };

uint64_t allocations_generation;

static struct ordered records;
// Two rings.
static struct range changes[REMEMBERED_CHANGES];
static struct gpu_allocation *freed[MAX_FREED_RECORDS];

struct gpu_allocation *allocation_at(uint64_t address) {
    struct gpu_allocation *below = ordered_around(&records, address).below;
    return below && address < allocation_end(below) + below->padding ? below : NULL;
}

struct gpu_allocation *allocation_before(uint64_t address) {
    return ordered_around(&records, address).below;
}

struct gpu_allocation *allocation_after(uint64_t address) {
    return ordered_around(&records, address).above;
}

void allocations_note_change(struct range range) {
    changes[allocations_generation++ % REMEMBERED_CHANGES] = range;
}

static void note_change(const struct gpu_allocation *allocation) {
    allocations_note_change((struct range){allocation->object.base, allocation_end(allocation)});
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
    ordered_remove(&records, allocation);
    vec_deinit(&allocation->unwritten);
    allocation->is_replaced = true;
    free_if_unused(allocation);
}

struct gpu_allocation *allocations_add(enum allocation_source source, enum object_kind kind,
                                       uint64_t base, uint64_t size, uint32_t padding) {
    struct neighbours around = ordered_around(&records, base + MAX(size + padding, 1) - 1);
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
    allocation->born = allocation->last_write = ++writes_clock;
    if (allocation->previous)
        allocation->previous->next = allocation;
    if (allocation->next)
        allocation->next->previous = allocation;
    ordered_add(&records, allocation);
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
    filter_before_free((struct range){allocation->object.base, allocation_end(allocation)});
    regions_forget((struct range){allocation->object.base,
                                  MAX(allocation_end(allocation), allocation->object.base + 1)},
                   stack);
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
