// global_log.h: keeps accesses to a global object out of its cells for as long as they cannot race.
//
// Most launches only read a buffer, or add to it atomically, or give each thread words of its own.
// Such accesses are just written down, a warp at a time, and dropped when the host has waited for
// them. They go into the cells only if some access comes that could conflict with them.
#pragma once

#include "check/race/log/footprint.h"
#include "check/race/log/log_chunks.h"
#include "check/race/log/ownership.h"

enum journal_mode {
    JOURNAL_UNDECIDED,
    JOURNAL_READS,
    JOURNAL_CLAIMS, // reads and writes
    JOURNAL_TALLIES,
    JOURNAL_CHANGING,
    JOURNAL_CLOSED, // accesses go to the cells
};

struct journal {
    // For the latest launch to touch the object.
    _Atomic enum journal_mode mode;
    bool is_digested; // earlier runs are pending, so this one may prove to repeat one
    struct claims claims;
    struct witnesses *_Atomic witnesses; // once it has been read over and over
    uint64_t bytes_before_run;

    unsigned runs_to_skip;
    struct pages pages;
    struct footprint footprint; // of the entries
};

// Call at the start of each run of a launch, and then for each object before its first access.
// The journal stays closed unless the run follows every launch that has touched the object, even to
// read it: an entry cannot tell which other streams' records to keep in a full cell.
void journal_begin_run(const struct launch *launch, uint32_t ordered_below);
void journal_open(struct object *object, bool follows_all);
// Returns whether the run may have written the object.
bool journal_end_run(struct object *object);

// Takes the access, or else returns false with the cells up to date. In the first case, the
// worker's scribe must leave once the data has moved.
bool journal_take(const struct access *access, const struct site *site);

// Brings the cells up to date. Not while a launch is running.
void journal_settle(struct object *object);
void journal_drop(struct object *object);
