// timeline.h: what the program has ordered, among its streams and between them and the host.
//
// Work runs as soon as it is submitted, so "pending" is a fact about these clocks and not about
// execution: work is pending until the host has waited for it. All host threads share one clock,
// because their own synchronisation is not visible. Callers hold the API lock.
#pragma once

#include "base/vec.h"
#include "check/draft.h"

// For each stream, the serial number of the latest work known to be complete.
struct moment {
    VEC(uint64_t) serials;
};

struct timeline;

// A launch, copy, fill, or stream-ordered allocation or free.
struct work {
    uint64_t serial;
    uint32_t stream;
    const char *function; // the API call
    const struct host_stack *host_stack;
};

// The legacy default stream and the blocking streams wait for each other.
struct timeline *timeline_legacy(void);
struct timeline *timeline_create(bool is_blocking);
void timeline_destroy(struct timeline *timeline);

// Submits work, which becomes the current work.
struct work timeline_submit(struct timeline *timeline, const char *function,
                            const struct host_stack *host_stack);
void timeline_record(struct timeline *timeline, struct moment *moment);
void timeline_wait(struct timeline *timeline, const struct moment *moment);

void timeline_host_waits_for(const struct moment *moment);
void timeline_host_waits_for_stream(struct timeline *timeline);
void timeline_host_waits_for_all(void);
// The host has seen a signal from the work, which counts as waiting for its stream.
void timeline_host_learns_of(const struct work *work);

bool work_is_pending(const struct work *work);
bool work_precedes_current(const struct work *work);
// Whether any earlier work at all is unordered with the current work.
bool timeline_has_concurrent_work(void);
bool timeline_has_other_streams(void);
// Grows whenever the host learns that more work is complete.
uint64_t timeline_host_progress(void);
