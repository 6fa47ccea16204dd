// journal.h: keeps accesses to a global object out of its cells for as long as they cannot race.
//
// Most launches only read a buffer, or write each of its bytes once, or add to it atomically. Such
// accesses are just written down, a warp at a time, and dropped when the host has waited for them.
// They go into the cells only if some access comes that could conflict with them.
#pragma once

#include "check/race/pages.h"

struct visit;

enum journal_mode {
    JOURNAL_UNDECIDED,
    JOURNAL_READS,
    JOURNAL_WRITES,
    JOURNAL_TALLIES,
    JOURNAL_CLOSING,
    JOURNAL_CLOSED, // accesses go to the cells
};

struct journal {
    _Atomic enum journal_mode mode; // for the latest launch to touch the object
    unsigned runs_to_skip;
    struct pages pages;
    uint64_t bytes_before_run;
    _Atomic uint64_t *_Atomic written; // a bit for each byte that this launch has written
};

// Call at the start of each run of a launch, and then for each object before its first access.
// The journal stays closed unless the run follows every launch that has touched the object.
void journal_begin_run(uint32_t first_block, uint32_t ordered_below);
void journal_open(struct object *object, bool follows_all);
// Returns whether the run may have written the object.
bool journal_end_run(struct object *object);

// Takes the access, or else returns false with the cells up to date. In the first case, call
// journal_after_access once the data has moved.
bool journal_take(const struct visit *visit);
void journal_after_access(const struct access *access);

// Brings the cells up to date. Not while a launch is running.
void journal_settle(struct object *object);
void journal_drop(struct object *object);
