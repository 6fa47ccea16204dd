// eviction.h: which record a full cell gives up, for visit.c to inline.
#pragma once

#include "check/race/shadow/visit.h"

// Among records of the access's own kind, one of a concurrent launch is kept longest, then one that
// other launches have overtaken, then those of its own launch by their distance.
enum { PER_LIKENESS = 6, NEARBY = 5, OVERTAKEN = 2 * PER_LIKENESS };
enum { REPEATED = UINT8_MAX - CELL_SLOTS }; // worth losing next after an empty slot

// A shortcut fills an empty slot without looking for the thread's earlier record.
static inline bool is_repeated(const struct cell *cell, unsigned slot) {
    record r = cell->records[slot], next = cell->records[(slot + 1) % CELL_SLOTS],
           last = cell->records[(slot + 2) % CELL_SLOTS];
    return (!((r ^ next) & ~RECORD_TIME) && r <= next) ||
           (!((r ^ last) & ~RECORD_TIME) && r <= last);
}

// Later work follows all of another launch or none of it, so one record of a kind speaks for it.
static inline unsigned redundancy_among_launches(const struct visit *v, const struct cell *cell,
                                                 unsigned slot, bool is_ordered) {
    record r = cell->records[slot];
    unsigned overtakers = 0;
    for (unsigned i = 1; i < CELL_SLOTS; i++) {
        record other = cell->records[(slot + i) % CELL_SLOTS];
        if (other < v->forgotten || !is_of_other_launch(v, other))
            continue;
        const struct past_launch *launch = launch_of_block(record_block(other));
        bool is_alongside = launch == launch_of_block(record_block(r));
        if (is_alongside && record_kind(other) == record_kind(r))
            return REPEATED;
        overtakers += !is_alongside && is_ordered && other > r &&
                      (other < v->ordered || work_precedes_current(&launch->work)) &&
                      (kind_writes(record_kind(other)) || kind_writes(record_kind(v->own)));
    }
    return overtakers ? OVERTAKEN + overtakers : 0;
}

// How little is lost by forgetting a record for one's own. Whatever races with a nearby access of
// the same kind is likely to race with this one too.
static inline unsigned expendability(const struct visit *v, record own, const struct cell *cell,
                                     unsigned slot, bool is_ordered) {
    record r = cell->records[slot];
    if (is_repeated(cell, slot))
        return REPEATED;
    unsigned likeness = record_kind(r) == record_kind(own) ? 2 : !kind_writes(record_kind(r));
    unsigned nearness = NEARBY - distance(r, own);
    if (!is_of_other_launch(v, r))
        return PER_LIKENESS * likeness + nearness;
    unsigned redundancy = redundancy_among_launches(v, cell, slot, is_ordered);
    return MAX(redundancy, PER_LIKENESS * likeness + (is_ordered ? nearness : 0));
}
