// visit.h: checks an access against the few earlier ones that each of its words remembers, and
// adds it to them.
#pragma once

#include "check/race/streams/history.h"

// One access, as each of its lanes sees it.
struct visit {
    const struct access *access;
    struct cells *cells;
    record own; // for lane 0
    record forgotten, ordered, launch_start, launch_end, block_start, last_barrier;
    uint32_t met[2]; // the warp's reads, and its writes, before these times precede all its lanes
    uint16_t site;
    uint8_t rivals, stands_for;
    uint8_t absorbs;     // kinds that it replaces even if they are unordered
    bool others_unknown; // no clock can order any other warp's or block's access of this launch
    bool has_published;  // so others may follow the warp's earlier accesses, and not this one
    bool has_just_met;   // for an entry: all that its warp did at earlier times precedes it
};

static inline bool is_of_other_launch(const struct visit *v, record r) {
    return r - v->launch_start >= v->launch_end - v->launch_start;
}

static inline enum access_kind access_kind_of(const struct access *access) {
    const struct op *op = access->op;
    bool writes = access->effects & EFFECT_WRITE, is_strong = op->ordering & ORDER_STRONG;
    if (access->effects & EFFECT_ASYNC)
        return KIND_IN_FLIGHT;
    if ((op->ordering & ORDER_VOLATILE) && object_is_shared(access->object)) {
        if (writes)
            return KIND_VOLATILE_WRITE;
        is_strong = false;
    }
    if (LIKELY(!is_strong && !(op->flags & OP_POLLS)))
        return writes ? KIND_WRITE : KIND_READ;
    if (op->ordering & ORDER_BLOCK_SCOPE)
        return writes ? KIND_BLOCK_ATOMIC_WRITE : KIND_BLOCK_ATOMIC_READ;
    return writes ? KIND_ATOMIC_WRITE : KIND_ATOMIC_READ;
}

// Whether it is an atomic that neither tells another thread anything nor learns anything. Those
// never conflict with each other.
bool access_is_tally(const struct access *access, enum access_kind kind);

void visit_begin_launch(uint32_t first_block, uint32_t block_count, uint32_t ordered_below);
struct visit visit_for(const struct access *access, const struct site *site);
void visit_cells(struct visit *visit);
// Only adds a plain access or a tally, whose warp may be gone. The visit needs no kinds.
void visit_unchecked(struct visit *visit);
