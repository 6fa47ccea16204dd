// checks.h: what the API layer tells the checkers. Callers hold the API lock.
#pragma once

#include "check/finding_builder.h"
#include "cuda/timeline.h"

extern struct checks {
    unsigned enabled; // a set of CHECK_BIT
    bool is_strict;
    uint64_t launch_count;
    uint64_t occurrences; // of findings so far, withdrawn ones included
    bool is_reference; // the race check takes no fast path, so that tests can compare them with it
} checks;

void checks_init(unsigned enabled, bool is_strict);

// Adds the observers of the checks that are on. Returns the checks that cover the launch.
unsigned checks_attach(struct launch *launch, const struct work *work);
// For a launch that the user does not want checked. It still must not leave false alarms behind.
void checks_attach_none(struct launch *launch);
// Those of them that reached a limit during the latest run of a launch, and stopped.
unsigned checks_cut_short(void);

// All that precedes a lane's next access, for a grid that it launches to inherit. May be NULL.
struct clock *checks_past_of(const struct warp *warp, unsigned lane);

// Bytes that host-side work reads or writes. Ordinary host memory has no object.
struct span {
    struct object *object;
    uint64_t offset, size;
};

// If set, this is told of each write by the host's work.
extern void (*checks_on_host_write)(const struct work *work, struct span to);

// A copy, or a fill if `from` is NULL. Call before the bytes move.
void checks_transfer(const struct work *work, struct span to, const struct span *from);
// A write that others wait for, and the end of such a wait by the current work.
void checks_signal(const struct work *work, struct span to);
void checks_awaited(struct span span);
// For memory that comes into a reserved range, or is handed out again.
void checks_assume_written(struct span span, bool is_written);
// `work` is NULL unless the allocation or free is stream-ordered.
void checks_allocated(struct object *object, const struct work *work);
void checks_freeing(struct object *object, const struct work *work);
// For a free that waits for no work. `call` has only the function and the stack.
void checks_freeing_at_once(struct object *object, const struct work *call);

void checks_before_work(void);
// Call before returning to the program, if work was submitted or waited for.
void checks_return_to_host(void);
