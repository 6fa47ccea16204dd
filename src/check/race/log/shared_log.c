#include "check/race/log/shared_log.h"

#include "check/race/log/log_entry.h"

enum { SMALLEST_CAPACITY = 2 << 10, LARGEST_CAPACITY = 512 << 10 };

static __attribute__((noinline)) void move_to_cells(struct shared_log *shared_log,
                                                    uint64_t variables, const struct access *access,
                                                    const struct site *site) {
    uint64_t noted = shared_log->read | shared_log->tallied | shared_log->claimed;
    shared_log->in_cells |= variables;
    if (!(noted & variables))
        return;
    entries_replay(shared_log->entries, shared_log->used, visit_for(access, site));
    shared_log->in_cells |= noted;
    shared_log->read = shared_log->tallied = shared_log->claimed = shared_log->used =
        shared_log->unclaimed = 0;
}

static __attribute__((noinline)) bool make_room(struct shared_log *shared_log) {
    if (shared_log->capacity == LARGEST_CAPACITY)
        return false;
    shared_log->capacity = MAX(2 * shared_log->capacity, SMALLEST_CAPACITY);
    shared_log->entries = xrealloc(shared_log->entries, shared_log->capacity);
    return true;
}

static bool claim(struct shared_log *shared_log, uint64_t variable, const struct access *access,
                  record own) {
    if (!shared_log->has_ownership)
        shared_log->has_ownership =
            ownership_begin(&shared_log->ownership, access->warp->launch->shared_bytes,
                            access->size, MAX_BLOCK_THREADS);
    // Entries do not say which variable they are of, so all that have been read are claimed.
    if (shared_log->read & ~shared_log->claimed & variable) {
        entries_claim_reads(shared_log->entries + shared_log->unclaimed,
                            shared_log->used - shared_log->unclaimed, &shared_log->ownership,
                            record_block(own), 0);
        shared_log->unclaimed = shared_log->used;
        shared_log->claimed |= shared_log->read;
    }
    shared_log->claimed |= variable;
    if (ownership_take(&shared_log->ownership, access, record_thread(own),
                       kind_writes(record_kind(own)) ? CLAIM_WRITE : CLAIM_READ, false))
        return true;
    shared_log->contested |= variable;
    return false;
}

static inline bool cannot_race(struct shared_log *shared_log, uint64_t variable,
                               const struct access *access, record own) {
    switch (record_kind(own)) {
    case KIND_READ:
        if ((shared_log->tallied & variable) ||
            ((shared_log->claimed & variable) && !claim(shared_log, variable, access, own)))
            return false;
        shared_log->read |= variable;
        return true;
    case KIND_WRITE:
    case KIND_VOLATILE_WRITE:
        return !((shared_log->tallied | shared_log->contested) & variable) &&
               claim(shared_log, variable, access, own);
    default:
        if ((shared_log->read | shared_log->claimed) & variable)
            return false;
        shared_log->tallied |= variable;
        return true;
    }
}

bool shared_log_take(struct shared_log *shared_log, const struct access *access,
                     const struct site *site) {
    uint64_t variable = shared_log_bit(access->object);
    if (UNLIKELY(op_is_async(access->op)))
        shared_log->copied_into |= variable;
    if (shared_log->in_cells & variable)
        return false;
    struct stamp stamp = stamp_for(access, access_kind_of(access), site);
    if (UNLIKELY(!stamp.own || !cannot_race(shared_log, variable, access, stamp.own))) {
        move_to_cells(shared_log, variable, access, site);
        return false;
    }
    if (UNLIKELY(shared_log->capacity - shared_log->used < LARGEST_ENTRY &&
                 !make_room(shared_log))) {
        move_to_cells(shared_log, UINT64_MAX, access, site);
        return false;
    }
    shared_log->used += entry_write((struct entry *)(shared_log->entries + shared_log->used),
                                    access, access->lanes, stamp);
    return true;
}

bool shared_log_take_read(struct shared_log *shared_log, const struct access *access,
                          const struct site *site) {
    uint64_t variable = shared_log_bit(access->object);
    if (((shared_log->in_cells | shared_log->tallied | shared_log->claimed) & variable) ||
        shared_log->capacity - shared_log->used < LARGEST_ENTRY)
        return false;
    shared_log->read |= variable;
    shared_log->used += entry_write((struct entry *)(shared_log->entries + shared_log->used),
                                    access, access->lanes, stamp_for(access, KIND_READ, site));
    return true;
}
