// global_log.h: keeps accesses to a global object out of its cells for as long as they cannot race.
//
// Most launches only read a buffer, or add to it atomically, or give each thread words of its own.
// Such accesses are just written down, a warp at a time, and dropped when the host has waited for
// them. They go into the cells only if some access comes that could conflict with them.
#pragma once

#include "check/race/log/footprint.h"
#include "check/race/log/log_chunks.h"
#include "check/race/log/ownership.h"

enum global_log_mode {
    GLOBAL_LOG_UNDECIDED,
    GLOBAL_LOG_READS,
    GLOBAL_LOG_OWNERSHIP, // reads and writes
    GLOBAL_LOG_TALLIES,
    GLOBAL_LOG_CHANGING,
    GLOBAL_LOG_CLOSED, // accesses go to the cells
};

struct global_log {
    // For the latest launch to touch the object.
    _Atomic enum global_log_mode mode;
    bool is_digested; // earlier runs are pending, so this one may prove to repeat one
    struct ownership ownership;
    struct read_filter *_Atomic read_filter; // once it has been read over and over
    uint64_t bytes_before_run;

    unsigned runs_to_skip;
    struct log_chunks log_chunks;
    struct footprint footprint; // of the entries
};

// Call at the start of each run of a launch, and then for each object before its first access.
// The log stays closed unless the run follows every launch that has touched the object.
void global_log_begin_run(const struct launch *launch, uint32_t ordered_below);
void global_log_open(struct object *object, bool follows_all);
// Returns whether the run may have written the object.
bool global_log_end_run(struct object *object);

// Takes the access, or else returns false with the cells up to date. In the first case, the
// worker's log writer must leave once the data has moved.
bool global_log_take(const struct access *access, const struct site *site);
// Likewise a plain read of an object that the run has only read, which need not hold the log
// writer. Otherwise it does nothing.
bool global_log_take_read(const struct access *access, const struct site *site);
// Takes those of the lanes whose objects the run has only read, and returns them.
uint32_t global_log_take_reads(const struct scattered_read *read, uint32_t lanes,
                               const struct site *site);
// Brings the cells up to date. Not while a launch is running.
void global_log_settle(struct object *object);
void global_log_drop(struct object *object);
