#include "gpu/allocations.h"

enum { MAX_FREED_RECORDS = 1 << 14, MAX_WRITTEN_RANGES = 64, MAX_SHIFT = 1 << 16 };

uint64_t allocations_generation = 1;

static VEC(struct allocation *) records; // by address
static size_t freed_count;
static _Atomic uint64_t epoch = 1;

// The number of records that start at or below the address.
static size_t rank_of(uint64_t address) {
    size_t low = 0;
    for (size_t high = records.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (records.items[middle]->object.base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct allocation *allocation_at(uint64_t address) {
    size_t rank = rank_of(address);
    struct allocation *below = rank ? records.items[rank - 1] : NULL;
    return below && address < allocation_end(below) + below->padding ? below : NULL;
}

struct allocation *allocation_after(uint64_t address) {
    size_t rank = rank_of(address);
    return rank < records.count ? records.items[rank] : NULL;
}

// The quarantine, a module or the checkers may still refer to some.
static void discard(struct allocation *allocation) {
    freed_count -= allocation->object.is_freed;
    vec_deinit(&allocation->written);
    if (!allocation->is_held && !allocation->mirror && allocation->source != SOURCE_MODULE)
        free(allocation);
}

struct allocation *allocations_add(enum allocation_source source, enum object_kind kind,
                                   uint64_t base, uint64_t size) {
    size_t first = rank_of(base), end = rank_of(base + MAX(size, 1) - 1);
    struct allocation *below = first ? records.items[first - 1] : NULL;
    if (below && (allocation_end(below) > base || below->object.base == base))
        first--;
    for (size_t i = first; i < end; i++)
        discard(records.items[i]);
    size_t tail = records.count - end;
    vec_push(&records, NULL);
    memmove(&records.items[first + 1], &records.items[end], tail * sizeof *records.items);
    records.count = first + 1 + tail;
    struct allocation *allocation = records.items[first] = NEW(struct allocation);
    *allocation = (struct allocation){{base, size, .size = size, .kind = kind}, source};
    allocations_generation++;
    return allocation;
}

static void add_mapping(struct range range, const struct host_stack *stack) {
    if (range.start < range.end)
        allocations_add(SOURCE_MAPPING, OBJECT_DEVICE, range.start, range.end - range.start)
            ->object.allocated.host = stack;
}

static const struct allocation *mapping_at(uint64_t address) {
    const struct allocation *found = allocation_at(address);
    return found && found->source == SOURCE_MAPPING && !found->object.is_freed ? found : NULL;
}

void allocations_map(uint64_t base, uint64_t size, const struct host_stack *stack) {
    const struct allocation *below = mapping_at(base - 1), *above = mapping_at(base + size);
    add_mapping((struct range){below ? below->object.base : base,
                               above ? allocation_end(above) : base + size},
                stack);
}

void allocations_unmap(uint64_t base, uint64_t size, const struct host_stack *stack) {
    const struct allocation *mapping = mapping_at(base);
    if (!mapping)
        return;
    struct object whole = mapping->object;
    struct allocation *gap = allocations_add(SOURCE_MAPPING, OBJECT_DEVICE, base, size);
    gap->object.allocated = whole.allocated;
    allocation_mark_freed(gap, stack);
    add_mapping((struct range){whole.base, base}, whole.allocated.host);
    add_mapping((struct range){base + size, whole.base + whole.size}, whole.allocated.host);
}

static void drop_freed_records(const struct allocation *spared) {
    size_t kept = 0;
    EACH(each, &records) {
        if ((*each)->object.is_freed && !(*each)->is_held && *each != spared)
            discard(*each);
        else
            records.items[kept++] = *each;
    }
    records.count = kept;
}

static void mark_freed(struct allocation *allocation, const struct host_stack *stack) {
    allocation->object.is_freed = true;
    allocation->object.accessible = 0;
    allocation->object.freed.host = stack;
    allocations_generation++;
    freed_count++;
}

void allocation_mark_freed(struct allocation *allocation, const struct host_stack *stack) {
    mark_freed(allocation, stack);
    if (freed_count > MAX_FREED_RECORDS)
        drop_freed_records(allocation);
}

// What the runtime takes down as the process exits was leaked all the same.
void allocations_forget_context(const struct context *context, const struct host_stack *stack) {
    EACH(each, &records)
        if ((*each)->context == context && !(*each)->object.is_freed && !engine.is_exiting)
            mark_freed(*each, stack);
}

bool allocation_is_exact(const struct allocation *allocation) {
    const struct allocation *below = allocation_at(allocation->object.base - 1);
    return allocation->source != SOURCE_MAPPING &&
           (!below || below->object.is_freed || allocation_end(below) < allocation->object.base);
}

struct bounds bounds_of_pointer(uint64_t pointer) {
    const struct allocation *found = allocation_at(pointer);
    if (found && found->object.is_freed && found->is_held && pointer == found->object.base)
        return (struct bounds){pointer, 0, true};
    // Bounds that are not strict are only a first guess, which for a pointer just before an object
    // is that object.
    if (!found || pointer > allocation_end(found)) {
        const struct allocation *above = allocation_after(pointer);
        found = above && above->object.base - pointer < MAX_SHIFT ? above : found;
    }
    if (!found || found->object.is_freed)
        return (struct bounds){0};
    return (struct bounds){found->object.base, allocation_end(found),
                           pointer == found->object.base && allocation_is_exact(found)};
}

void allocation_begin_unwritten(struct allocation *allocation) {
    allocation->unwritten_epoch = epoch;
}

bool allocation_has_unwritten(const struct allocation *allocation) {
    return allocation->unwritten_epoch == epoch;
}

void allocation_note_write(struct allocation *allocation, uint64_t address, uint64_t size) {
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
