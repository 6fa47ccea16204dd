// Takes an access to the cells of its words, with the lanes that share a word together.
#include "check/exemptions.h"
#include "check/race/order/locks.h"
#include "check/race/shadow/proxies.h"
#include "check/race/shadow/shortcut.h"
#include "check/race/shadow/verdict.h"

enum { CACHED_CELLS = 1 << 16 };

static struct {
    record start, end;
    record retired, ordered; // records below these are forgotten, and precede this launch
    enum thread_group synchronises;
} current;

// The kinds that each may conflict with, among threads in a scope.
static kind_set rivals[SCOPE_COUNT][KIND_COUNT];

// Those whose conflicts it all shares.
static kind_set kinds_stood_for(enum access_kind kind) {
    return kind >= KIND_WRITE ? ALL_KINDS : (kind_set)(1 << kind);
}

static __attribute__((noinline)) void visit_words(const struct visit *v, uint32_t lanes,
                                                  unsigned skipped) {
    uint64_t offset = v->access->start + v->access->offsets[first_lane(lanes)] + skipped,
             end = offset + v->access->size - skipped;
    for (unsigned size; offset < end; offset += size) {
        struct cell *cell = &v->cells->words[offset / 4];
        size = (unsigned)MIN(end - offset, 4 - offset % 4);
        if (LIKELY(size == 4 && cell->records[0] != SPLIT_CELL)) {
            visit_cell(v, lanes, cell, offset);
            continue;
        }
        struct cell *parts = cells_split(v->cells, offset / 4);
        for (uint64_t at = offset; at < offset + size; at++)
            visit_cell(v, lanes, &parts[at % 4], at);
        if (size == 4)
            cells_rejoin(v->cells, offset / 4);
    }
}

// A run of whole words, one for each lane, needs none of the care for words that lanes share.
static void visit_run(const struct visit *shared) {
    const struct visit v = *shared;
    struct cell *cell = v.cells->words + (v.access->start + v.access->offsets[0]) / 4;
    struct shortcut shortcut = {NO_SHORTCUT, {SPLIT_CELL}};
    EACH_LANE(lane)
        if (!visit_quickly(&v, &shortcut, record_of_lane(v.own, lane), cell++))
            visit_words(shared, lane_bit(lane), 0);
}

// As when threads raise a flag.
static bool store_same_value(const struct access *access, unsigned lane, unsigned other) {
    const struct op *op = access->op;
    return access->warp && forgives_same_value(access) && op->insn->opcode == OP_ST &&
           op->element_size == access->size &&
           op_source(op, access->warp->rows, SOURCE_VALUES, lane) ==
               op_source(op, access->warp->rows, SOURCE_VALUES, other);
}

// The first of the lanes, and those after it at the same address that cannot race with it. A lane
// that stores goes alone if it is the first there, so that the rest are judged against it.
static inline uint32_t next_group(const struct access *access, uint32_t left, bool can_race) {
    unsigned lead = first_lane(left);
    uint32_t group = lane_bit(lead), before = access->lanes & ~left;
    if (access->is_uniform && !can_race)
        return left;
    if (can_race && (!before || access->offsets[WARP_SIZE - 1 - __builtin_clz(before)] !=
                                    access->offsets[lead]))
        return group;
    EACH_BIT(lane, left & ~group) {
        if (access->offsets[lane] != access->offsets[lead] ||
            (can_race && !store_same_value(access, lane, lead)))
            break;
        group |= lane_bit(lane);
    }
    return group;
}

static void visit_scattered(const struct visit *shared) {
    struct shortcut shortcut = {NO_SHORTCUT, {SPLIT_CELL}};
    const struct visit v = *shared; // a copy that stores to the cells cannot alias
    const struct access *access = v.access;
    struct cell *words = v.cells->words + access->start / 4;
    unsigned word_count =
        access->start % 4 || (access->effects & EFFECT_CONSUMED) ? 0 : access->size / 4;
    bool can_race = kinds_conflict(record_kind(v.own), record_kind(v.own), SCOPE_BLOCK);
    // Far more cells than a cache holds: each lane would wait for its own in turn.
    EACH_BIT(lane,
             v.cells->word_count > CACHED_CELLS && !access->is_contiguous ? access->lanes : 0) {
        __builtin_prefetch(&words[access->offsets[lane] / 4]);
        __builtin_prefetch(words[access->offsets[lane] / 4].sites + CELL_SLOTS - 1);
        if (access->data)
            __builtin_prefetch(access->data + access->offsets[lane]);
    }
    for (uint32_t left = access->lanes, group; left; left &= ~group) {
        unsigned lane = first_lane(left), done = 0;
        uint32_t offset = access->offsets[lane];
        group = next_group(access, left, can_race);
        while (done < word_count && offset % 4 == 0 && group == lane_bit(lane) &&
               visit_quickly(&v, &shortcut, record_of_lane(v.own, lane), &words[offset / 4 + done]))
            done++;
        if (4 * done < access->size)
            visit_words(shared, group, 4 * done);
    }
}

static void visit_lanes(const struct visit *v) {
    const struct access *access = v->access;
    if (UNLIKELY(checks.is_reference | v->is_guarded))
        EACH_BIT(lane, access->lanes)
            visit_words(v, lane_bit(lane), 0);
    else if (access->is_contiguous && access->size == 4 &&
             (access->start + access->offsets[0]) % 4 == 0)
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
        visit_words(v, lane_bit(lane), 0);
        if (access->effects & EFFECT_WRITE)
            order_release(access, lane);
    }
}

// An atomic whose result is used has observed all the atomics before it, and so stands for them.
static kind_set absorbed_kinds(const struct access *access, enum access_kind kind) {
    if (!(STRONG_WRITES >> kind & 1))
        return 0;
    if (access->op->is_on_mbarrier)
        return STRONG_READS | STRONG_WRITES | 1 << KIND_ASYNC_UPDATE;
    bool observes = (access->effects & EFFECT_READ) && !(access->op->flags & OP_RESULT_UNUSED);
    return STRONG_READS | (observes ? STRONG_WRITES : 0);
}

struct visit visit_for(const struct access *access, const struct site *site) {
    const struct warp *warp = access->warp;
    struct block_order *order = warp->block->order;
    struct warp_order *w = &order->warps[warp->index];
    enum access_kind kind = access_kind_of(access);
    bool is_shared = object_is_shared(access->object);
    struct history *history = access->object->history;
    struct block_order *first = warp->block->first->order;
    enum scope users = is_shared ? (warp->launch->cluster_size > 1 ? SCOPE_CLUSTER : SCOPE_BLOCK)
                       : history->devices & (history->devices - 1) ? SCOPE_SYSTEM
                                                                   : SCOPE_DEVICE;
    record block_start = record_create(order->serial, 0, 0, 0);
    bool is_borrowed = kind_is_async(kind) && warp->ticket.warp != warp->index;
    return (struct visit){
        .access = access,
        .cells = is_shared ? &first->shared : &history->cells,
        .own = order_record(access, kind),
        .forgotten = is_shared ? record_create(first->serial, 0, 0, 0) : current.retired,
        .ordered = current.ordered,
        .launch_start = current.start,
        .launch_end = current.end,
        .block_start = block_start,
        .last_barrier = record_create(order->serial, order->barrier_time, 0, 0),
        // A wgmma's record is that of its group's first warp.
        .met = {w->all_met[ORDERS_READS] * !is_borrowed, w->all_met[ORDERS_ALL] * !is_borrowed},
        .site = (uint16_t)MIN(site->id, UNKNOWN_SITE),
        .rivals = rivals[users][kind],
        .stands_for = checks.is_reference ? 0 : kinds_stood_for(kind),
        .absorbs = absorbed_kinds(access, kind),
        .synchronises = current.synchronises,
        .is_guarded = order->holding_warps && kind >= KIND_VOLATILE_WRITE && kind <= KIND_WRITE,
        .others_unknown = !w->has_knowledge && !order->common.known,
    };
}

void visit_cells(struct visit *visit) {
    const struct access *access = visit->access;
    EACH_BIT(lane, access->size == 4 && is_swap(access->op) ? access->lanes : 0)
        cells_note_swap(
            visit->cells, access->start + access->offsets[lane],
            (uint32_t)(op_source(access->op, access->warp->rows, SOURCE_VALUES, lane) ^
                       op_source(access->op, access->warp->rows, SOURCE_VALUES + 1, lane)));
    if (access_is_cached(access))
        judge_cached_read(visit);
    if (UNLIKELY(access->op->route == ROUTE_MAP_PROXY || access->op->route == ROUTE_ASYNC_PROXY))
        judge_proxies(visit);
    if (record_kind(visit->own) < KIND_WRITE && (access->op->ordering & ORDER_STRONG) &&
        !access->op->is_on_mbarrier && order_has_publications(access))
        visit_strong_lanes(visit);
    else
        visit_lanes(visit);
}

bool access_is_tally(const struct access *access, enum access_kind kind) {
    return (kind == KIND_DEVICE_WRITE || kind == KIND_SYSTEM_WRITE) &&
           (access->effects & EFFECT_READ) && (access->op->flags & OP_RESULT_UNUSED) &&
           !order_has_publications(access);
}

void visit_unchecked(struct visit *visit) {
    visit->rivals = 0;
    visit->absorbs = kind_is_strong(record_kind(visit->own)) ? STRONG_READS : 0;
    visit->stands_for = kinds_stood_for(record_kind(visit->own));
    visit_lanes(visit);
}

void visit_begin_launch(const struct launch *launch, uint32_t ordered_below) {
    for (enum scope scope = 0; !current.end && scope < SCOPE_COUNT; scope++)
        for (enum access_kind a = 0; a < KIND_COUNT; a++)
            for (enum access_kind b = 0; b < KIND_COUNT; b++)
                rivals[scope][a] |= kinds_conflict(a, b, scope) << b;
    current.start = record_create(launch->first_block, 0, 0, 0);
    current.end = record_create(launch->first_block + (uint32_t)launch->block_count, 0, 0, 0);
    current.retired = record_create(blocks_retired_below(), 0, 0, 0);
    current.ordered = record_create(ordered_below, 0, 0, 0);
    current.synchronises = checks.is_reference ? GROUP_GRID : launch->synchronises;
}
