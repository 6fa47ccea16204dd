#include "gpu/memory/table/build.h"

#include "gpu/memory/objects.h"
#include "gpu/memory/table/new_allocations.h"

enum { HINTS_FOR_EACH = 8 };

static struct bounds_table *add_entry(struct text *bytes, uint64_t base, uint64_t end) {
    text_append(bytes, &(struct table_entry){base, end}, sizeof(struct table_entry));
    struct bounds_table *table = (struct bounds_table *)bytes->bytes;
    table->count++;
    return table;
}

static void begin(struct text *bytes) {
    const struct bounds_table empty = {.new_allocations = new_allocations_count()};
    text_append(bytes, &empty, sizeof empty);
    add_entry(bytes, 0, 0);
}

static void add_piece(struct text *bytes, const struct gpu_allocation *allocation,
                      struct table_piece piece) {
    uint64_t base = piece.range.start, end = piece.range.end;
    const struct gpu_allocation *below =
        allocation->object.base < base ? allocation : allocation->previous;
    uint64_t flags = piece.is_open                                       ? ENTRY_IS_OPEN
                     : table_piece_in(below, base - 1).range.end == base ? ENTRY_HAS_NEIGHBOUR
                                                                         : 0;
    struct bounds_table *table = add_entry(bytes, base, end | flags);
    // Most pointers are to an object's start, so that takes a hint from any other's middle.
    for (uint64_t step = 0; step < HINTS_FOR_EACH && table->count <= UINT16_MAX; step++) {
        uint64_t address = base + (step << HINT_SHIFT);
        uint16_t *hint = &table->hints[table_hint(address)];
        if (address < end && (!step || !*hint))
            *hint = (uint16_t)(table->count - 1);
    }
}

size_t table_build_whole(struct text *bytes) {
    size_t count = 0;
    begin(bytes);
    EACH_ALLOCATION(each) {
        for (struct table_piece piece = {0};
             (piece = table_piece_in(each, piece.range.end)).range.end;)
            add_piece(bytes, each, piece);
        count += each->object.is_freed;
    }
    return count + ((struct bounds_table *)bytes->bytes)->count;
}

static void add_gap(struct text *bytes, uint64_t start, uint64_t end) {
    if (start < end)
        add_entry(bytes, start, end | ENTRY_IS_GAP);
}

// Returns where its entries end.
static uint64_t cover(struct text *bytes, struct range range) {
    uint64_t at = range.start;
    for (const struct gpu_allocation *each = allocation_at(at) ?: allocation_after(at);
         each && each->object.base < range.end && at < range.end;) {
        struct table_piece piece = table_piece_in(each, at);
        if (!piece.range.end || piece.range.start >= range.end) {
            each = each->next;
            continue;
        }
        add_gap(bytes, at, piece.range.start);
        add_piece(bytes, each, piece);
        at = piece.range.end;
    }
    add_gap(bytes, at, range.end);
    return MAX(at, range.end);
}

static int compare_starts(const void *a, const void *b) {
    return COMPARE(((const struct range *)a)->start, ((const struct range *)b)->start);
}

void table_build_changes(struct text *bytes, uint64_t generation) {
    VEC(struct range) changes = {0};
    for (; generation < allocations_generation; generation++)
        vec_push(&changes, allocations_change(generation));
    vec_sort(&changes, compare_starts);
    begin(bytes);
    uint64_t covered = 0;
    // The byte after a change is that of any object which has gained or lost a neighbour.
    EACH(change, &changes)
        if (change->end >= covered)
            covered = cover(bytes, (struct range){MAX(change->start, covered), change->end + 1});
    vec_deinit(&changes);
}
