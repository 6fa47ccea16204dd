// race.h: finds conflicting accesses that nothing orders, whether or not this run went wrong.
#pragma once

#include "check/race/streams/history.h"

extern const struct observer race_observer;

// Call before a launch that will have the observer. Returns false if it is too large to check.
bool race_admit(struct launch *launch, const struct work *work);
// Whether the launch that has just ended or been parked passed a limit, so that part of it went
// unchecked.
bool race_was_cut_short(void);

// Checks and remembers what a copy, fill, or stream-ordered allocation or free does to an object.
void race_host_work(const struct work *work, struct span span, enum use_kind kind);
// The current work has waited for a value in these bytes, so it follows whatever wrote them.
void race_await(struct span span);

void race_host_free(struct object *object, const struct work *call);

// Sets *found to a pending access that conflicts with one by the host, if any is remembered.
struct race_side;
void race_find_pending(struct span span, bool is_write, struct race_side *found);
