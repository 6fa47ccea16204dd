// shortcut.h: the part of a visit that nearly every word takes, for lanes.c to inline.
#pragma once

#include "check/race/shadow/visit.h"

static inline bool is_harmless(const struct visit *v, record r) {
    return (r < v->forgotten) | !(v->rivals >> record_kind(r) & 1) | surely_precedes(v, r);
}

// What to do with a cell in the common cases, in which nothing can race and the choice of slot is
// plain. Neighbouring words mostly have the same past but for the lanes, so it serves for them too.
struct shortcut {
    enum { TAKE_FIRST, TAKE_SECOND, TAKE_THIRD, TAKE_ALL, NO_SHORTCUT } action;
    record seen[CELL_SLOTS];
    record own_lane[CELL_SLOTS]; // RECORD_LANE where a record is harmless only as the thread's own
};

static inline bool shortcut_fits(const struct shortcut *s, record own, const struct cell *cell) {
    record a = cell->records[0], b = cell->records[1], c = cell->records[2];
    return !((((a ^ s->seen[0]) | (b ^ s->seen[1]) | (c ^ s->seen[2])) & ~RECORD_LANE) |
             ((a ^ own) & s->own_lane[0]) | ((b ^ own) & s->own_lane[1]) |
             ((c ^ own) & s->own_lane[2]));
}

static inline bool is_own(record r, record own) {
    const record SAME_THREAD = ~(record)0 << BLOCK_SHIFT | (record)(MAX_BLOCK_THREADS - 1)
                                                               << THREAD_SHIFT;
    return !((r ^ own) & SAME_THREAD) && !record_is_async(r);
}

static inline unsigned spare_slot(const struct visit *v, const record seen[CELL_SLOTS]) {
    // The warps of a group read an operand of wgmma under one record.
    for (unsigned slot = 0; record_is_async(v->own) && slot < CELL_SLOTS; slot++)
        if ((seen[slot] & ~RECORD_LANE) == v->own &&
            record_time(v->own) >> TICKET_BITS == QUEUE_PRODUCT)
            return slot;
    for (unsigned slot = 0; slot < CELL_SLOTS; slot++)
        if (seen[slot] < v->forgotten)
            return slot;
    for (unsigned slot = CELL_SLOTS; slot--;)
        if ((v->stands_for >> record_kind(seen[slot]) & 1) && plainly_precedes(v, seen[slot]))
            return slot;
    for (unsigned witness = 0; witness < CELL_SLOTS; witness++)
        for (unsigned slot = is_witness(v, seen[witness]) ? CELL_SLOTS : 0; slot--;)
            if (slot != witness && is_spoken_for(v, seen[slot], seen[witness]))
                return slot;
    return NO_SHORTCUT;
}

static inline struct shortcut find_shortcut(const struct visit *v, record own,
                                            const struct cell *cell) {
    record a = cell->records[0], b = cell->records[1], c = cell->records[2];
    struct shortcut s = {TAKE_FIRST, {a, b, c}}, none = {NO_SHORTCUT, {a, b, c}};
    if (MAX(a, MAX(b, c)) < v->forgotten)
        return s;
    for (size_t slot = 0; slot < CELL_SLOTS; slot++) {
        if (is_harmless(v, s.seen[slot]))
            continue;
        if (record_kind(own) == KIND_WRITE && is_own(s.seen[slot], own))
            s.own_lane[slot] = RECORD_LANE;
        else if (!plainly_precedes(v, s.seen[slot]))
            return none;
    }
    if (MAX(a, c) >= SPILLED || (v->absorbs >> record_kind(a) | v->absorbs >> record_kind(b) |
                                 v->absorbs >> record_kind(c)) &
                                    1)
        return none;
    s.action = record_kind(own) >= KIND_WRITE ? TAKE_ALL : spare_slot(v, s.seen);
    return s;
}

static inline bool visit_quickly(const struct visit *v, struct shortcut *s, record own,
                                 struct cell *cell) {
    if (!shortcut_fits(s, own, cell))
        *s = find_shortcut(v, own, cell);
    if (s->action == NO_SHORTCUT)
        return false;
    unsigned slot = s->action == TAKE_ALL ? 0 : s->action;
    if (s->action == TAKE_ALL)
        cell->records[1] = cell->records[2] = 0;
    cell->records[slot] = own;
    cell->sites[slot] = v->site;
    return true;
}
