// visit.h: checks an access against the few earlier ones that each of its words remembers, and
// adds it to them.
#pragma once

#include "check/race/history.h"

// One access, as each of its lanes sees it.
struct visit {
    const struct access *access;
    struct cells *cells;
    record own; // for lane 0
    record forgotten, ordered, launch_start, block_start, last_barrier;
    uint16_t site;
    uint8_t rivals, stands_for;
    uint8_t absorbs;     // kinds that it replaces even if they are unordered
    bool others_unknown; // no clock can order any other warp's or block's access of this launch
    bool has_published;  // so others may follow the warp's earlier accesses, and not this one
    bool has_just_met;   // for an entry: all that its warp did at earlier times precedes it
};

// Whether all 32 lanes take part, at one address.
static inline bool access_is_uniform(const struct access *access) {
    const uint32_t *offsets = access->offsets;
    return access->lanes == ALL_LANES && offsets[0] == offsets[WARP_SIZE - 1] &&
           !memcmp(offsets, offsets + 1, (WARP_SIZE - 1) * sizeof *offsets);
}

void visit_begin_launch(uint32_t first_block, uint32_t block_count, uint32_t ordered_below);
struct visit visit_for(const struct access *access, const struct site *site);
void visit_cells(struct visit *visit);
// Whether it is an atomic that neither tells another thread anything nor learns anything. Those
// never conflict with each other.
bool visit_is_tally(const struct visit *visit);
// Only adds a plain access or a tally, whose warp may be gone. The visit needs no kinds.
void visit_unchecked(struct visit *visit);
