// visit.h: checks an access against the earlier ones that its words remember, and adds it to them.
// docs/race-checker.md says why nothing that is forgotten can matter.
#pragma once

#include "check/race/order/order.h"
#include "check/race/streams/history.h"

// One access, as each of its lanes sees it.
struct visit {
    const struct access *access;
    struct cells *cells;
    record own; // for lane 0
    record forgotten, ordered, launch_start, launch_end, block_start, last_barrier;
    uint32_t met[2]; // the warp's reads, and its writes, before these times precede all its lanes
    uint16_t site;
    kind_set rivals;                // that it may conflict with
    kind_set stands_for;            // that it replaces if they precede it
    kind_set absorbs;               // that it replaces even if they are unordered
    enum thread_group synchronises; // as in its kernel
    bool is_guarded;     // a write under a lock, which replaces no access from outside one
    bool others_unknown; // no clock can order any other warp's or block's access of this launch
};

static inline bool is_of_other_launch(const struct visit *v, record r) {
    return r - v->launch_start >= v->launch_end - v->launch_start;
}

// Whether it precedes every lane, as far as that can be told without clocks.
static inline bool surely_precedes(const struct visit *v, record r) {
    bool has_met =
        !((r ^ v->own) & RECORD_WARP) & (record_time(r) < v->met[kind_writes(record_kind(r))]);
    return (r < v->ordered) | (((r - v->block_start < v->last_barrier - v->block_start) | has_met) &
                               !record_is_async(r));
}

// Strong reads are all kept, since they show who has seen a write.
static inline bool is_alike(const struct visit *v, record r) {
    return record_kind(r) == record_kind(v->own) && !(STRONG_READS >> record_kind(r) & 1) &&
           !is_of_other_launch(v, r);
}

// A witness is a like access, further away than the kernel can synchronise. Nothing can follow both
// it and this one without following all that are as near, so those need not be kept.
static inline bool is_witness(const struct visit *v, record r) {
    return is_alike(v, r) && distance(r, v->own) > v->synchronises && !surely_precedes(v, r);
}

static inline bool is_spoken_for(const struct visit *v, record r, record witness) {
    return is_alike(v, r) && distance(r, v->own) <= distance(witness, v->own);
}

// Whether it precedes every lane, and so would the same access by any other lane of its warp.
static inline bool plainly_precedes(const struct visit *v, record r) {
    return surely_precedes(v, r) || (!v->others_unknown && r < SPILLED &&
                                     order_precedes_lanes(v->access->warp, v->access->lanes, r));
}

// visit.c
bool visit_follows(const struct visit *v, unsigned lane, record earlier);
// For lanes at one address. `offset` is that of the cell's first byte.
void visit_cell(const struct visit *v, uint32_t lanes, struct cell *cell, uint64_t offset);

// lanes.c
// Whether it is an atomic that neither tells another thread anything nor learns anything. Those
// never conflict with each other.
bool access_is_tally(const struct access *access, enum access_kind kind);

void visit_begin_launch(const struct launch *launch, uint32_t ordered_below);
struct visit visit_for(const struct access *access, const struct site *site);
void visit_cells(struct visit *visit);
// Only adds a plain access or a tally, whose warp may be gone. The visit needs no kinds.
void visit_unchecked(struct visit *visit);
