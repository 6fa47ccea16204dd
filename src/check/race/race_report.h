// race_report.h: reports a race between two sides, each a thread, a host-side operation or host
// code.
#pragma once

#include "check/race/streams/history.h"

struct race_side {
    const char *role; // "read", "write", "atomic", "allocation" or "free"
    bool writes;
    // A thread:
    const struct past_launch *launch;
    const struct site *site;
    record record;      // 0 if the thread is not known
    struct work work;   // or else; for host code it has only a stack
    const char *kernel; // in place of the site, for one without PTX
};

struct race_side race_side_of_record(record r, uint16_t site);
struct race_side race_side_of_use(const struct use *use);
// Whether a thread's access is of the kind with which kernels signal to the host and to other
// streams, or wait for them.
bool race_side_is_signalling(const struct race_side *race_side);

struct race_cause {
    const char *advice; // NULL to let the sides decide
    bool is_doubtful;
};
#define POOL_FREE_ADVICE                                                                        \
    "this free waits for nothing, since the memory is from a pool; use cudaFreeAsync, or wait " \
    "for that work first"
#define USUAL_CAUSE ((struct race_cause){0})

// `block` is the one that is running, if any.
void report_race(struct race_side earlier, struct race_side later, const struct object *object,
                 uint64_t offset, struct block *block, struct race_cause cause);
