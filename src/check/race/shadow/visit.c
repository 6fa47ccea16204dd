#include "check/race/shadow/visit.h"

#include "check/race/order/locks.h"
#include "check/race/shadow/verdict.h"
#include "check/race/streams/early_start.h"

static inline bool follows(const struct visit *v, unsigned lane, record r, bool must_know) {
    if (surely_precedes(v, r))
        return true;
    if (!v->access->warp)
        return (r & ~RECORD_TIME) >> KIND_BITS ==
                   (record_of_lane(v->own, lane) & ~RECORD_TIME) >> KIND_BITS &&
               !record_is_async(r);
    if (is_of_other_launch(v, r) && launch_precedes(r, v->access->warp, lane_bit(lane)))
        return true;
    if (v->others_unknown && ((r ^ v->own) & RECORD_WARP) && !record_is_async(v->own))
        return false;
    return (must_know ? order_precedes : order_plainly_precedes)(v->access->warp, lane, r);
}

bool visit_follows(const struct visit *v, unsigned lane, record r) {
    return follows(v, lane, r, true);
}

// Of a record that is a rival.
static enum verdict check(const struct visit *v, uint32_t lanes, struct encounter met) {
    EACH_BIT(lane, lanes) {
        met.lane = lane;
        enum verdict verdict = VERDICT_NONE;
        if (!visit_follows(v, lane, met.earlier))
            verdict = judge_unordered(v, met);
        else if (UNLIKELY(is_new_to_lock(v->access, lane)))
            judge_lock_order(v, met);
        if (verdict)
            return verdict;
    }
    return VERDICT_NONE;
}

// Whether they precede all that the block does from now on, at whichever word.
static bool precede_block(const struct visit *v, const struct spill *spill) {
    record first = spill->first;
    if (first < MAX(v->forgotten, v->ordered) ||
        (first - v->block_start < v->last_barrier - v->block_start && !record_is_async(first)))
        return true;
    return v->access->warp &&
           ((is_of_other_launch(v, first) && launch_precedes(first, v->access->warp, 0)) ||
            order_block_knows(v->access->warp->block, first,
                              spill->grain == NOT_TURNED ? spill->turned_lanes : ALL_LANES));
}

// Every thread of a block may read a total that thousands of atomics have made. The first finds
// that they precede the whole block, and the rest need not look.
static const struct spill *writes_to_check(const struct visit *v, const struct spill *list) {
    const struct spill *newest = list->first_write, *spill = newest;
    if (!newest || checks.is_reference)
        return newest;
    struct spill **settled =
        &v->access->warp->block->order->settled[(uintptr_t)newest / sizeof *newest % SETTLED_KEPT];
    while (spill && spill != *settled && precede_block(v, spill))
        spill = spill->older ? spill->older->first_write : NULL;
    if (spill && spill != *settled)
        return spill;
    spill_retain((struct spill *)newest);
    spill_release(*settled);
    *settled = (struct spill *)newest;
    return NULL;
}

// One race with a kind of write says enough. Reads are all tried, since the values of some may
// prove to be unused. Returns the kinds with each verdict.
static void check_spills(const struct visit *v, uint32_t lanes, struct encounter met,
                         kind_set found[VERDICT_COUNT]) {
    bool writes = kind_writes(record_kind(v->own));
    const struct spill *spill = cell_spill(met.cell);
    kind_set rivals = v->rivals;
    spill = writes || !(spill->kinds & rivals) ? spill : writes_to_check(v, spill);
    for (; spill && (spill->kinds & rivals);
         spill = writes || !spill->older ? spill->older : spill->older->first_write) {
        enum access_kind kind = record_kind(spill->first);
        if (!(rivals >> kind & 1) || plainly_precedes(v, spill->first) || precede_block(v, spill))
            continue;
        enum verdict verdict = VERDICT_NONE;
        met.site = spill->site;
        EACH_BIT(lane, spill_lanes(spill, met.offset / 4)) {
            met.earlier = record_of_lane(spill->first, lane);
            if ((verdict = check(v, lanes, met)))
                break;
        }
        found[verdict] |= 1 << kind;
        if (verdict && kind_writes(kind) && !checks.is_reference)
            rivals &= ~(1 << kind);
    }
}

// Forgets what a witness speaks for. Returns the lanes that must still be remembered.
static uint32_t defer_to_witness(const struct visit *v, uint32_t lanes, struct cell *cell,
                                 struct spill **list) {
    const struct spill *newest = *list, *second = newest ? newest->older : NULL;
    record candidates[] = {cell->records[0], cell->records[1], cell->records[2],
                           second ? second->first : 0, newest ? newest->first : 0};
    const record *witness = NULL;
    for (const record *r = candidates; r < candidates + COUNT_OF(candidates); r++)
        if (is_witness(v, *r) && (!witness || distance(*r, v->own) > distance(*witness, v->own)))
            witness = r;
    if (!witness)
        return lanes;
    for (size_t slot = 0; slot < CELL_SLOTS; slot++)
        if (&candidates[slot] != witness && is_spoken_for(v, candidates[slot], *witness))
            cell->records[slot] = 0;
    while (*list && (*list)->first != *witness && is_spoken_for(v, (*list)->first, *witness))
        *list = spill_without_newest(*list);
    return lanes & -lanes;
}

static struct spill *spill(const struct visit *v, struct spill *list, record r, uint32_t lanes,
                           uint16_t site, uint64_t word) {
    const struct access *access = v->access;
    bool is_run = access->size >= 4 && count_lanes(access->lanes) > 1 &&
                  access->offsets[1] - access->offsets[0] == access->size;
    uint8_t grain = is_run ? (uint8_t)__builtin_ctz(access->size / 4) : NOT_TURNED;
    return spill_add(
        list, (struct spill){r & ~RECORD_LANE, turn_lanes(lanes, -(word >> grain)), site, grain});
}

static bool is_obsolete(const struct spill *spill, const void *context) {
    const struct visit *v = context;
    return spill->first < v->forgotten ||
           ((v->stands_for >> record_kind(spill->first) & 1) &&
            (precede_block(v, spill) ||
             (record_is_async(spill->first) && plainly_precedes(v, spill->first))));
}

// `raced` has the slots whose records have raced with this access. They give way if they must.
static void remember(const struct visit *v, uint32_t lanes, struct cell *cell, uint64_t word,
                     struct spill *list, unsigned raced) {
    unsigned usable = (1U << (CELL_SLOTS - (list != NULL))) - 1, free_slots = 0;
    for (unsigned slot = 0; slot < CELL_SLOTS; slot++)
        free_slots |= (unsigned)(cell->records[slot] < v->forgotten) << slot;
    free_slots = (free_slots & usable) ?: raced & usable;
    if (count_lanes(lanes) <= count_lanes(free_slots)) {
        EACH_BIT(lane, lanes) {
            cell->records[first_lane(free_slots)] = record_of_lane(v->own, lane);
            cell->sites[first_lane(free_slots)] = v->site;
            free_slots &= free_slots - 1;
        }
    } else {
        record last = cell->records[CELL_SLOTS - 1];
        if (last >= v->forgotten)
            list = spill(v, list, last, lane_bit(record_thread(last) % WARP_SIZE),
                         cell->sites[CELL_SLOTS - 1], word);
        list = spill(v, list, v->own, lanes, v->site, word);
        if (list && !list->room && !checks.is_reference)
            list = spill_prune(list, v->own, is_obsolete, v);
    }
    if (list)
        cells_attach(v->cells, cell, word, list);
}

// Detaches the cell's list, without what the access makes needless.
static struct spill *take_spills(const struct visit *v, uint32_t lanes, struct cell *cell,
                                 uint64_t offset, bool has_equal) {
    struct spill *list = cell_spill(cell);
    kind_set found[VERDICT_COUNT] = {0};
    check_spills(v, lanes, (struct encounter){cell, offset}, found);
    cell->records[CELL_SLOTS - 1] = 0;
    kind_set needless = v->absorbs;
    if (v->stands_for)
        needless |= found[VERDICT_RACE] & 1 << KIND_READ;
    // What it conflicts with has now been found to precede it, or else to race.
    if (kinds_conflict(record_kind(v->own), record_kind(v->own), SCOPE_BLOCK))
        needless |= v->stands_for &
                    ~(has_equal || found[VERDICT_EQUAL] ? STRONG_WRITES | 1 << KIND_WRITE : 0);
    if (list->latest < v->ordered)
        needless |= v->stands_for;
    return spill_without_kinds(list, list->latest < v->forgotten ? ALL_KINDS : needless);
}

static bool is_outside_lock(const struct visit *v, record r, uint16_t site_id) {
    if (LIKELY(!v->is_guarded) || site_id == v->site || is_of_other_launch(v, r) ||
        record_kind(r) != KIND_WRITE)
        return false;
    const struct site *site = kernel_site(v->access->warp->launch->kernel, site_id);
    return site && !site_is_guarded(site);
}

void visit_cell(const struct visit *v, uint32_t lanes, struct cell *cell, uint64_t offset) {
    unsigned raced = 0, obsolete = 0;
    bool has_equal = false;
    for (unsigned slot = 0; slot < CELL_SLOTS; slot++) {
        record r = cell->records[slot];
        unsigned kind = 1U << record_kind(r), its_lane = record_thread(r) % WARP_SIZE;
        if (r < v->forgotten || r >= SPILLED)
            continue;
        enum verdict verdict =
            (v->rivals & kind) && !surely_precedes(v, r)
                ? check(v, lanes, (struct encounter){cell, offset, r, cell->sites[slot]})
                : VERDICT_NONE;
        has_equal |= verdict == VERDICT_EQUAL;
        if ((v->absorbs & kind) ||
            ((v->stands_for & kind) && !is_outside_lock(v, r, cell->sites[slot]) &&
             follows(v, lanes >> its_lane & 1 ? its_lane : first_lane(lanes), r, v->rivals & kind)))
            obsolete |= 1U << slot;
        else if (verdict == VERDICT_RACE && v->stands_for)
            raced |= 1U << slot;
    }
    struct spill *list = cell_spill(cell) ? take_spills(v, lanes, cell, offset, has_equal) : NULL;
    EACH_BIT(slot, obsolete)
        cell->records[slot] = 0;
    if (v->synchronises < GROUP_GRID)
        lanes = defer_to_witness(v, lanes, cell, &list);
    remember(v, lanes, cell, offset / 4, list, raced);
}
