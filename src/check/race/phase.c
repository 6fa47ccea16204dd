#include "check/race/phase.h"

#include "check/race/entry.h"

enum { SMALLEST_CAPACITY = 2 << 10, LARGEST_CAPACITY = 512 << 10 };

static void move_to_cells(struct phase *phase, const struct visit *visit) {
    entries_replay(phase->entries, phase->used, *visit);
    phase->written |= phase->read | phase->tallied;
    phase->read = phase->tallied = phase->used = 0;
}

static __attribute__((noinline)) bool make_room(struct phase *phase, const struct visit *visit) {
    if (phase->capacity == LARGEST_CAPACITY) {
        move_to_cells(phase, visit);
        phase->written = UINT64_MAX;
        return false;
    }
    phase->capacity = MAX(2 * phase->capacity, SMALLEST_CAPACITY);
    phase->entries = xrealloc(phase->entries, phase->capacity);
    return true;
}

bool phase_take(struct phase *phase, const struct visit *visit) {
    uint64_t variable = UINT64_C(1) << SLOT_OF(visit->access->object->base, SHARED) % 64;
    enum access_kind kind = record_kind(visit->own);
    uint64_t *own = !entry_can_hold(visit)  ? NULL
                    : kind == KIND_READ     ? &phase->read
                    : visit_is_tally(visit) ? &phase->tallied
                                            : NULL;
    uint64_t others =
        (own == &phase->read ? 0 : phase->read) | (own == &phase->tallied ? 0 : phase->tallied);
    if (others & variable)
        move_to_cells(phase, visit);
    if (!own || (others & variable)) {
        phase->written |= variable;
        phase->copied_into |= kind == KIND_IN_FLIGHT ? variable : 0;
        return false;
    }
    if ((phase->written & variable) ||
        (phase->capacity - phase->used < LARGEST_ENTRY && !make_room(phase, visit)))
        return false;
    phase->used += entry_write((struct entry *)(phase->entries + phase->used), visit);
    *own |= variable;
    return true;
}
