#include "check/race/log/shared_log.h"

#include "check/race/log/log_entry.h"

enum { SMALLEST_CAPACITY = 2 << 10, LARGEST_CAPACITY = 512 << 10 };

static __attribute__((noinline)) void move_to_cells(struct phase *phase, uint64_t variables,
                                                    const struct access *access,
                                                    const struct site *site) {
    uint64_t noted = phase->read | phase->tallied | phase->claimed;
    phase->in_cells |= variables;
    if (!(noted & variables))
        return;
    entries_replay(phase->entries, phase->used, visit_for(access, site));
    phase->in_cells |= noted;
    phase->read = phase->tallied = phase->claimed = phase->used = phase->unclaimed = 0;
}

static __attribute__((noinline)) bool make_room(struct phase *phase) {
    if (phase->capacity == LARGEST_CAPACITY)
        return false;
    phase->capacity = MAX(2 * phase->capacity, SMALLEST_CAPACITY);
    phase->entries = xrealloc(phase->entries, phase->capacity);
    return true;
}

static bool claim(struct phase *phase, uint64_t variable, const struct access *access, record own) {
    if (!phase->has_claims)
        phase->has_claims = claims_begin(&phase->claims, access->warp->launch->shared_bytes,
                                         access->size, MAX_BLOCK_THREADS);
    // Entries do not say which variable they are of, so all that have been read are claimed.
    if (phase->read & ~phase->claimed & variable) {
        entries_claim_reads(phase->entries + phase->unclaimed, phase->used - phase->unclaimed,
                            &phase->claims, record_block(own), 0);
        phase->unclaimed = phase->used;
        phase->claimed |= phase->read;
    }
    phase->claimed |= variable;
    if (claims_take(&phase->claims, access, record_thread(own), kind_writes(record_kind(own)),
                    false))
        return true;
    phase->contested |= variable;
    return false;
}

static inline bool cannot_race(struct phase *phase, uint64_t variable, const struct access *access,
                               record own) {
    switch (record_kind(own)) {
    case KIND_READ:
        if ((phase->tallied & variable) ||
            ((phase->claimed & variable) && !claim(phase, variable, access, own)))
            return false;
        phase->read |= variable;
        return true;
    case KIND_WRITE:
    case KIND_VOLATILE_WRITE:
        return !((phase->tallied | phase->contested) & variable) &&
               claim(phase, variable, access, own);
    default:
        if ((phase->read | phase->claimed) & variable)
            return false;
        phase->tallied |= variable;
        return true;
    }
}

bool phase_take(struct phase *phase, const struct access *access, const struct site *site) {
    uint64_t variable = UINT64_C(1) << SLOT_OF(access->object->base, SHARED) % 64;
    if (access->effects & EFFECT_ASYNC)
        phase->copied_into |= variable;
    if (phase->in_cells & variable)
        return false;
    struct stamp stamp = stamp_for(access, site);
    if (UNLIKELY(!stamp.own || !cannot_race(phase, variable, access, stamp.own))) {
        move_to_cells(phase, variable, access, site);
        return false;
    }
    if (UNLIKELY(phase->capacity - phase->used < LARGEST_ENTRY && !make_room(phase))) {
        move_to_cells(phase, UINT64_MAX, access, site);
        return false;
    }
    phase->used +=
        entry_write((struct entry *)(phase->entries + phase->used), access, access->lanes, stamp);
    return true;
}
