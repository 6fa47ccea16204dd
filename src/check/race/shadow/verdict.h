// verdict.h: decides about two accesses that may conflict, and reports them if they race.
#pragma once

#include "check/race/race_report.h"
#include "check/race/shadow/visit.h"

// A lane has come upon a record, in the cell of the byte at `offset`.
struct encounter {
    const struct cell *cell;
    uint64_t offset;
    record earlier;
    uint16_t site;
    unsigned lane;
};

enum verdict {
    VERDICT_NONE,  // they do not conflict after all
    VERDICT_EQUAL, // they write the same value
    VERDICT_RACE,  // reported, or forgiven
    VERDICT_COUNT,
};

void report_encounter(const struct visit *v, struct encounter met, struct race_cause cause);

enum verdict judge_unordered(const struct visit *v, struct encounter met);
// For two that only the order of taking a lock has ordered.
void judge_lock_order(const struct visit *v, struct encounter met);
// A cached read does not see what its own launch wrote, even if that precedes it.
void judge_cached_read(const struct visit *v);
