#include "check/race/shadow/verdict.h"

#include "check/exemptions.h"
#include "check/race/order/locks.h"
#include "check/race/race_report.h"
#include "check/race/streams/early_start.h"

static bool records_conflict(record a, record b) {
    enum scope apart = record_block(a) == record_block(b)
                           ? SCOPE_BLOCK
                           : scope_of_blocks(record_block(a), record_block(b));
    return kinds_conflict(record_kind(a), record_kind(b), apart);
}

// The earlier write's value is in memory, unless it belongs to this very instruction.
static bool writes_same_value(const struct visit *v, struct encounter met,
                              const struct race_side *earlier) {
    const struct access *access = v->access;
    uint8_t mine[UINT8_MAX], theirs[UINT8_MAX];
    unsigned other = record_thread(met.earlier) % WARP_SIZE;
    if (record_is_async(v->own) || record_is_async(met.earlier) || !forgives_same_value(access) ||
        !earlier->writes || earlier->role[0] == 'a')
        return false;
    if (met.site == v->site && stores_copies(access))
        return true;
    access_stored_bytes(access, met.lane, mine);
    if (met.earlier == record_of_lane(v->own, other) && met.site == v->site && other < met.lane &&
        (access->lanes >> other & 1) && access->offsets[other] == access->offsets[met.lane])
        access_stored_bytes(access, other, theirs);
    else
        memcpy(theirs, access->data + access->offsets[met.lane], access->size);
    return memcmp(mine, theirs, access->size) == 0;
}

// A strong write precedes whatever follows a strong read of it, even without fences. Any strong
// read in a cell is later than its strong writes, which absorb those before them.
static bool was_observed(const struct visit *v, struct encounter met) {
    struct cell_walk walk = {met.cell, met.offset / 4};
    while ((STRONG_WRITES >> record_kind(met.earlier) & 1) && cell_next(&walk) &&
           (!walk.spill || (walk.spill->kinds & STRONG_READS))) {
        record r = walk.record;
        if (r < v->forgotten || !(STRONG_READS >> record_kind(r) & 1) ||
            records_conflict(r, met.earlier))
            continue;
        EACH_BIT(lane, walk.spill ? spill_lanes(walk.spill, walk.word)
                                  : lane_bit(record_thread(r) % WARP_SIZE))
            if (visit_follows(v, met.lane, record_of_lane(r & ~RECORD_LANE, lane)))
                return true;
    }
    return false;
}

void report_encounter(const struct visit *v, struct encounter met, struct race_cause cause) {
    const struct access *access = v->access;
    report_race(race_side_of_record(met.earlier, met.site),
                race_side_of_record(record_of_lane(v->own, met.lane), v->site), access->object,
                met.offset - access->object->offset, access->warp->block, cause);
}

static bool is_forgiven(const struct visit *v, struct encounter met, const struct race_side *a,
                        const struct race_side *b) {
    const struct race_side *write = a->writes ? a : b, *other = a->writes ? b : a;
    unsigned one = a->site ? a->site->op->ordering : 0, two = b->site ? b->site->op->ordering : 0;
    bool share_scope =
        distance(a->record, b->record) < GROUP_GRID || !((one | two) & ORDER_BLOCK_SCOPE);
    if ((one & two & ORDER_STRONG) && share_scope &&
        (is_store_for_poll(a->site, b->site) || is_store_for_poll(b->site, a->site) ||
         is_test_of_flag(other->site, write->site, site_is_guarded(write->site))))
        return true;
    if (forgives_unfenced_init(a->site) && record_kind(a->record) == KIND_WRITE &&
        order_precedes(v->access->warp, met.lane, a->record - KIND_WRITE + KIND_READ))
        return true;
    return is_swap_and_neighbour(a->site, b->site) &&
           !(v->cells->swapped && v->cells->swapped[met.offset]);
}

enum verdict judge_unordered(const struct visit *v, struct encounter met) {
    record own = record_of_lane(v->own, met.lane);
    if (!records_conflict(met.earlier, own) || was_observed(v, met))
        return VERDICT_NONE;
    struct race_side first = race_side_of_record(met.earlier, met.site),
                     later = race_side_of_record(own, v->site);
    if (writes_same_value(v, met, &first)) {
        enum thread_group group = distance(met.earlier, own);
        if (first.launch == later.launch &&
            (is_equal_by_chance(first.site, group) || is_equal_by_chance(later.site, group)))
            report_encounter(
                v, met,
                (struct race_cause){"each thread computed its own value, and this time they are "
                                    "equal; if they can differ, use an atomic, or let one "
                                    "thread write",
                                    .is_doubtful = true});
        return VERDICT_EQUAL;
    }
    if (!is_forgiven(v, met, &first, &later))
        report_encounter(
            v, met,
            (struct race_cause){
                is_of_other_launch(v, met.earlier) && is_prerequisite(met.earlier)
                    ? "this launch may start before the one ahead of it ends; call "
                      "cudaGridDependencySynchronize() before it touches that one's data"
                : order_lacks_only_fence(v->access->warp, met.lane, met.earlier)
                    ? "a fence is missing after the atomic that saw the other thread's signal"
                    : NULL});
    return VERDICT_RACE;
}

void judge_lock_order(const struct visit *v, struct encounter met) {
    struct race_side first = race_side_of_record(met.earlier, met.site);
    if (!is_of_other_launch(v, met.earlier) && !kind_is_strong(record_kind(met.earlier)) &&
        first.site && !site_is_guarded(first.site) &&
        lock_alone_orders(v->access->warp, met.lane, met.earlier))
        report_encounter(
            v, met,
            (struct race_cause){"one of the two is outside the lock, so they are ordered only "
                                "if its thread takes the lock first; move it inside",
                                .is_doubtful = true});
}

static void judge_cached_word(const struct visit *v, unsigned lane, uint64_t offset) {
    struct cell_walk walk = {cell_of_byte(v->cells, offset), offset / 4};
    while (cell_next(&walk) && (!walk.spill || walk.spill->first_write)) {
        if (kind_writes(record_kind(walk.record)) && !is_of_other_launch(v, walk.record) &&
            visit_follows(v, lane, walk.record)) {
            report_encounter(
                v, (struct encounter){walk.cell, offset, walk.record, walk.site, lane},
                (struct race_cause){
                    "a texture fetch, __ldg or load through a const __restrict__ pointer may "
                    "not see what its own launch wrote; use a plain load, or another launch"});
            return;
        }
    }
}

void judge_cached_read(const struct visit *v) {
    const struct access *access = v->access;
    EACH_BIT(lane, access->is_uniform ? 1 : access->lanes)
        for (unsigned at = 0; at < access->size; at += 4)
            judge_cached_word(v, lane, access->start + access->offsets[lane] + at);
}
