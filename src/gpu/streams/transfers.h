// transfers.h: copies, fills and stream-ordered allocations, as work in a stream. Callers hold the
// engine's lock, and then end the activity.
#pragma once

#include "gpu/memory/copies.h"
#include "gpu/streams/activities.h"

// The transfers run in no set order, as those of a batch do.
struct activity *transfers_begin(struct call_in_flight *call, CUstream stream,
                                 const struct transfer *transfers, size_t count);
// `role` is "allocation" or "free".
struct activity *pool_activity_begin(struct call_in_flight *call, CUstream stream,
                                     struct range range, const char *role);
