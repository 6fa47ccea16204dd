#include "check/race/shadow/visit.h"

#include "check/exemptions.h"
#include "check/race/order/order.h"
#include "check/race/race_report.h"
#include "check/race/shadow/eviction.h"
#include "check/race/shadow/shortcut.h"

static struct {
    uint32_t first_block, block_count;
    record retired, ordered; // records below these are forgotten, and precede this launch
} current;

enum { CACHED_CELLS = 1 << 16 };

enum {
    STRONG_READS = 1 << KIND_ATOMIC_READ | 1 << KIND_BLOCK_ATOMIC_READ,
    STRONG_WRITES =
        1 << KIND_ATOMIC_WRITE | 1 << KIND_BLOCK_ATOMIC_WRITE | 1 << KIND_VOLATILE_WRITE,
};

// For each kind, the kinds that it may conflict with, and those whose conflicts it all shares.
static uint8_t rivals[KIND_COUNT], stands_for[KIND_COUNT];

static void build_tables(void) {
    for (enum access_kind a = 0; a < KIND_COUNT; a++)
        for (enum access_kind b = 0; b < KIND_COUNT; b++)
            rivals[a] |= kinds_conflict(a, b, false) << b;
    for (enum access_kind a = 0; a < KIND_COUNT; a++)
        for (enum access_kind b = 0; b < KIND_COUNT; b++)
            stands_for[a] |=
                (!(rivals[b] & ~rivals[a]) &&
                 (a == b || !kind_is_strong(a) || (kind_is_strong(b) && !kind_is_block_scoped(a))))
                << b;
}

static inline bool precedes(const struct visit *v, unsigned lane, record r) {
    if (!v->access->warp)
        return !((r ^ v->own) & RECORD_WARP) && record_kind(r) != KIND_IN_FLIGHT &&
               (record_thread(r) % WARP_SIZE == lane ||
                (v->has_just_met && record_time(r) < record_time(v->own)));
    if (is_of_other_launch(v, r) && work_precedes_current(&launch_of_block(record_block(r))->work))
        return true;
    if (record_kind(r) == KIND_IN_FLIGHT || (v->others_unknown && ((r ^ v->own) & RECORD_WARP)))
        return false;
    return order_precedes(v->access->warp, lane, r);
}

// The earlier write's value is in memory, unless it belongs to this very instruction.
static bool writes_same_value(const struct visit *v, unsigned lane, record earlier, uint16_t site) {
    const struct access *access = v->access;
    uint8_t mine[UINT8_MAX], theirs[UINT8_MAX];
    unsigned other = record_thread(earlier) % WARP_SIZE;
    if (!forgives_same_value(access) || !kind_writes(record_kind(earlier)) ||
        (record_kind(earlier) < KIND_VOLATILE_WRITE &&
         race_side_of_record(earlier, site).role[0] == 'a'))
        return false;
    access_stored_bytes(access, lane, mine);
    if (earlier == v->own + (other << THREAD_SHIFT) && site == v->site && other < lane &&
        (access->lanes >> other & 1) && access->offsets[other] == access->offsets[lane])
        access_stored_bytes(access, other, theirs);
    else
        memcpy(theirs, access->data + access->offsets[lane], access->size);
    return memcmp(mine, theirs, access->size) == 0;
}

static bool records_conflict(record a, record b) {
    return kinds_conflict(record_kind(a), record_kind(b), record_block(a) == record_block(b));
}

// A strong write precedes whatever follows a strong read of it, even without fences. Any strong
// read in a cell is later than its strong writes, which evict those before them.
static bool was_observed(const struct visit *v, unsigned lane, const struct cell *cell,
                         record write) {
    for (unsigned slot = 0;
         slot < CELL_SLOTS && kind_writes(record_kind(write)) && kind_is_strong(record_kind(write));
         slot++) {
        record r = cell->records[slot];
        if (r >= v->forgotten && (STRONG_READS >> record_kind(r) & 1) &&
            !records_conflict(r, write) && (surely_precedes(v, r) || precedes(v, lane, r)))
            return true;
    }
    return false;
}

static __attribute__((noinline)) void found_race(const struct visit *v, unsigned lane,
                                                 const struct cell *cell, unsigned slot,
                                                 uint64_t offset) {
    const struct access *access = v->access;
    record own = v->own + (lane << THREAD_SHIFT), earlier = cell->records[slot];
    uint16_t site = cell->sites[slot];
    if (!records_conflict(earlier, own) || writes_same_value(v, lane, earlier, site) ||
        was_observed(v, lane, cell, earlier))
        return;
    struct race_side first = race_side_of_record(earlier, site),
                     later = race_side_of_record(own, v->site);
    if (is_swap_and_neighbour(first.site, later.site) &&
        !(v->cells->swapped && v->cells->swapped[offset]))
        return;
    const char *advice =
        order_lacks_only_fence(access->warp, lane, earlier)
            ? "a fence is missing after the atomic that saw the other thread's signal"
            : NULL;
    report_race(first, later, access->object, offset - access->object->offset, access->warp->block,
                advice);
}

// Returns whether any other lane of the warp would surely find no race here either.
static bool visit_cell(const struct visit *v, unsigned lane, struct cell *cell, uint64_t offset) {
    record own = v->own + (lane << THREAD_SHIFT);
    unsigned victim = 0, best = 0, obsolete = 0;
    bool is_quiet = true;
    for (unsigned slot = 0; slot < CELL_SLOTS; slot++) {
        record r = cell->records[slot];
        unsigned worth_losing = UINT8_MAX - slot, kind = 1U << record_kind(r);
        if (r >= v->forgotten) {
            bool is_sure = surely_precedes(v, r), is_ordered = is_sure || precedes(v, lane, r);
            is_quiet &= is_sure || !(v->rivals & kind);
            if (UNLIKELY(!is_ordered && (v->rivals & kind)))
                found_race(v, lane, cell, slot, offset);
            if ((is_ordered && (v->stands_for & kind)) ||
                ((v->absorbs & kind) && !records_conflict(r, own)))
                obsolete |= 1U << slot;
            else
                worth_losing = expendability(v, own, cell, slot, is_ordered);
        }
        if (worth_losing >= best) {
            best = worth_losing;
            victim = slot;
        }
    }
    EACH_BIT(slot, obsolete)
        cell->records[slot] = 0;
    cell->records[victim] = own;
    cell->sites[victim] = v->site;
    return is_quiet;
}

static __attribute__((noinline)) void visit_bytes(const struct visit *v, unsigned lane,
                                                  uint64_t offset, unsigned size) {
    struct cell *parts = cells_split(v->cells, offset / 4);
    for (uint64_t at = offset; at < offset + size; at++)
        visit_cell(v, lane, &parts[at % 4], at);
    if (size == 4 && !memcmp(parts, parts + 1, 3 * sizeof *parts))
        v->cells->words[offset / 4] = parts[0];
}

static __attribute__((noinline)) bool visit_lane(const struct visit *v, unsigned lane,
                                                 unsigned skipped) {
    uint64_t offset = v->access->start + v->access->offsets[lane] + skipped,
             end = offset + v->access->size - skipped;
    bool is_quiet = true;
    for (unsigned size; offset < end; offset += size) {
        struct cell *cell = &v->cells->words[offset / 4];
        size = (unsigned)MIN(end - offset, 4 - offset % 4);
        if (LIKELY(size == 4 && cell->records[0] != SPLIT_CELL)) {
            is_quiet &= visit_cell(v, lane, cell, offset);
        } else {
            visit_bytes(v, lane, offset, size);
            is_quiet = false;
        }
    }
    return is_quiet;
}

// A run of whole words, one for each lane, needs none of the care for words that lanes share.
static void visit_run(const struct visit *shared) {
    const struct visit v = *shared;
    struct cell *cell = v.cells->words + (v.access->start + v.access->offsets[0]) / 4;
    struct shortcut shortcut = {NO_SHORTCUT, {SPLIT_CELL}};
    EACH_LANE(lane)
        if (!visit_quickly(&v, &shortcut, v.own + (lane << THREAD_SHIFT), cell++))
            visit_lane(shared, lane, 0);
}

// As when threads raise a flag. Two lanes cannot race then, and whatever races with one does with
// the other.
static bool store_same_value(const struct visit *v, unsigned lane, unsigned other) {
    const struct access *access = v->access;
    const struct op *op = access->op;
    return record_kind(v->own) == KIND_WRITE && access->warp && forgives_same_value(access) &&
           op->element_size == access->size &&
           op_source(op, access->warp->rows, SOURCE_VALUES, lane) ==
               op_source(op, access->warp->rows, SOURCE_VALUES, other);
}

// When many lanes use one word, two of them say all that a cell can remember.
static void visit_scattered(const struct visit *shared) {
    struct shortcut shortcut = {NO_SHORTCUT, {SPLIT_CELL}};
    const struct visit v = *shared; // a copy that stores to the cells cannot alias
    const struct access *access = v.access;
    struct cell *words = v.cells->words + access->start / 4;
    unsigned word_count =
        access->start % 4 || (access->effects & EFFECT_CONSUMED) ? 0 : access->size / 4;
    uint32_t quiet_offset = 0, repeats = 0, visited = 0;
    // Far more cells than a cache holds: each lane would wait for its own in turn.
    EACH_BIT(lane,
             v.cells->word_count > CACHED_CELLS && !access->is_contiguous ? access->lanes : 0) {
        __builtin_prefetch(&words[access->offsets[lane] / 4]);
        __builtin_prefetch(words[access->offsets[lane] / 4].sites + CELL_SLOTS - 1);
        if (access->data)
            __builtin_prefetch(access->data + access->offsets[lane]);
    }
    EACH_BIT(lane, access->lanes) {
        uint32_t offset = access->offsets[lane];
        if (offset != quiet_offset)
            repeats = visited = 0;
        quiet_offset = offset;
        if (repeats == 2 && access->is_uniform)
            return;
        if (repeats == 2 ||
            (count_lanes(visited) == 2 && store_same_value(&v, lane, first_lane(visited))))
            continue;
        visited |= lane_bit(lane);
        unsigned done = 0;
        while (
            done < word_count && offset % 4 == 0 &&
            visit_quickly(&v, &shortcut, v.own + (lane << THREAD_SHIFT), &words[offset / 4 + done]))
            done++;
        bool is_quiet = (word_count && done == word_count) || visit_lane(shared, lane, 4 * done);
        repeats = is_quiet ? repeats + 1 : 0;
    }
}

static void visit_lanes(const struct visit *v) {
    const struct access *access = v->access;
    if (access->is_contiguous && access->size == 4 && (access->start + access->offsets[0]) % 4 == 0)
        visit_run(v);
    else
        visit_scattered(v);
}

// Lanes take their turns in order, each seeing what the one before it published.
static void visit_strong_lanes(struct visit *v) {
    const struct access *access = v->access;
    struct warp_order *w = &access->warp->block->order->warps[access->warp->index];
    v->others_unknown = false;
    EACH_BIT(lane, access->lanes) {
        if (access->effects & EFFECT_READ)
            order_acquire(access, lane);
        v->own = record_create(record_block(v->own), w->time, record_thread(v->own),
                               record_kind(v->own));
        w->has_accessed = true;
        visit_lane(v, lane, 0);
        if (access->effects & EFFECT_WRITE)
            order_release(access, lane);
    }
}

// An atomic whose result is used has observed all the atomics before it, and so stands for them.
static uint8_t absorbed_kinds(const struct access *access, enum access_kind kind) {
    if (!kind_writes(kind) || !kind_is_strong(kind))
        return 0;
    bool observes = (access->effects & EFFECT_READ) && !(access->op->flags & OP_RESULT_UNUSED);
    return STRONG_READS | (observes ? STRONG_WRITES : 0);
}

struct visit visit_for(const struct access *access, const struct site *site) {
    const struct warp *warp = access->warp;
    struct block_order *order = warp->block->order;
    struct warp_order *w = &order->warps[warp->index];
    enum access_kind kind = access_kind_of(access);
    bool is_shared = object_is_shared(access->object);
    record block_start = record_create(order->serial, 0, 0, 0);
    w->has_accessed = true;
    return (struct visit){
        .access = access,
        .cells = is_shared ? &order->shared : &access->object->history->cells,
        .own = record_create(order->serial, w->time, warp->index * WARP_SIZE, kind),
        .forgotten = is_shared ? block_start : current.retired,
        .ordered = current.ordered,
        .launch_start = record_create(current.first_block, 0, 0, 0),
        .launch_end = record_create(current.first_block + current.block_count, 0, 0, 0),
        .block_start = block_start,
        .last_barrier = record_create(order->serial, order->barrier_time, 0, 0),
        .met = {w->all_met[ORDERS_READS], w->all_met[ORDERS_ALL]},
        .site = (uint16_t)MIN(site->id, UNKNOWN_SITE),
        .rivals = rivals[kind],
        .stands_for = stands_for[kind],
        .absorbs = absorbed_kinds(access, kind),
        .others_unknown = !w->has_knowledge && !order->common.known,
        .has_published = w->has_published,
    };
}

void visit_cells(struct visit *visit) {
    const struct access *access = visit->access;
    EACH_BIT(lane, access->size == 4 && is_swap(access->op) ? access->lanes : 0)
        cells_note_swap(
            visit->cells, access->start + access->offsets[lane],
            (uint32_t)(op_source(access->op, access->warp->rows, SOURCE_VALUES, lane) ^
                       op_source(access->op, access->warp->rows, SOURCE_VALUES + 1, lane)));
    if (kind_is_strong(record_kind(visit->own)) && visit->access->op->ordering &&
        order_has_publications(visit->access))
        visit_strong_lanes(visit);
    else
        visit_lanes(visit);
}

bool access_is_tally(const struct access *access, enum access_kind kind) {
    return kind == KIND_ATOMIC_WRITE && (access->effects & EFFECT_READ) &&
           (access->op->flags & OP_RESULT_UNUSED) &&
           ptx_ops[access->op->insn->opcode].unit != UNIT_ASYNC && !order_has_publications(access);
}

void visit_unchecked(struct visit *visit) {
    visit->rivals = 0;
    visit->absorbs = kind_is_strong(record_kind(visit->own)) ? STRONG_READS : 0;
    visit->stands_for = stands_for[record_kind(visit->own)];
    visit_lanes(visit);
}

void visit_begin_launch(uint32_t first_block, uint32_t block_count, uint32_t ordered_below) {
    if (!rivals[KIND_WRITE])
        build_tables();
    current.first_block = first_block;
    current.block_count = block_count;
    current.retired = record_create(blocks_retired_below(), 0, 0, 0);
    current.ordered = record_create(ordered_below, 0, 0, 0);
}
