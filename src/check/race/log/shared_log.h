// shared_log.h: keeps accesses to shared memory out of the cells between one full barrier and the
// next.
//
// A variable that is only read, or only added to, or whose written words each have one user, has no
// race so far. Its accesses are written down, and dropped at the next barrier unless one comes
// first that could conflict with them.
#pragma once

#include "check/race/log/ownership.h"

// Variables are told apart by a bit each; those that share one only lose speed.
struct phase {
    uint64_t read, tallied, claimed; // in the entries
    uint64_t in_cells;
    uint64_t copied_into; // asynchronously, at any time, so that a barrier may not end the write
    uint64_t contested;   // in this launch, so that claiming them would probably be wasted
    uint64_t launch_serial;
    uint8_t *entries;
    size_t used, capacity;
    size_t unclaimed; // the first entry that may lack its claims
    bool has_claims;
    struct claims claims;
};

static inline void phase_begin(struct phase *phase) {
    phase->read = phase->tallied = phase->claimed = phase->used = phase->unclaimed = 0;
    phase->in_cells = phase->copied_into;
    phase->has_claims = false;
}

static inline void phase_begin_block(struct phase *phase, const struct launch *launch) {
    phase->contested = phase->launch_serial == launch->serial ? phase->contested : 0;
    phase->launch_serial = launch->serial;
    phase->copied_into = 0;
    phase_begin(phase);
}

// Takes the access, or else returns false with the cells up to date.
bool phase_take(struct phase *phase, const struct access *access, const struct site *site);
