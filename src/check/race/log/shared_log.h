// shared_log.h: keeps accesses to shared memory out of the cells between one full barrier and the
// next.
//
// A variable that is only read, or only added to, or whose written words each have one user, has no
// race so far. Its accesses are written down, and dropped at the next barrier unless one comes
// first that could conflict with them.
#pragma once

#include "check/checks.h"
#include "check/race/log/ownership.h"

// Variables are told apart by a bit each; those that share one only lose speed.
struct shared_log {
    uint64_t read, tallied, claimed; // in the entries
    uint64_t in_cells;
    uint64_t copied_into; // asynchronously, at any time, so that a barrier may not end the write
    uint64_t contested;   // in this launch, so that claiming them would probably be wasted
    uint64_t launch_serial;
    uint8_t *entries;
    size_t used, capacity;
    size_t unclaimed; // the first entry that may lack its claims
    bool has_ownership;
    struct ownership ownership;
};

static inline uint64_t shared_log_bit(const struct object *variable) {
    return UINT64_C(1) << SLOT_OF(variable->base, SHARED) % 64;
}

static inline void shared_log_begin(struct shared_log *shared_log) {
    shared_log->read = shared_log->tallied = shared_log->claimed = shared_log->used =
        shared_log->unclaimed = 0;
    shared_log->in_cells = shared_log->copied_into;
    shared_log->has_ownership = false;
}

static inline void shared_log_begin_block(struct shared_log *shared_log,
                                          const struct launch *launch) {
    shared_log->contested = shared_log->launch_serial == launch->serial ? shared_log->contested : 0;
    shared_log->launch_serial = launch->serial;
    // A barrier does not end what peers, or a proxy, may conflict with.
    bool is_unfit =
        checks.is_reference || launch->cluster_size > 1 || launch->kernel->uses_async_proxy;
    shared_log->copied_into = is_unfit ? UINT64_MAX : 0;
    shared_log_begin(shared_log);
}

// Takes the access, or else returns false with the cells up to date.
bool shared_log_take(struct shared_log *shared_log, const struct access *access,
                     const struct site *site);
// The same for a plain read of a variable that nothing has written since the barrier. Otherwise it
// does nothing.
bool shared_log_take_read(struct shared_log *shared_log, const struct access *access,
                          const struct site *site);
