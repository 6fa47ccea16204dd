// launches.h: the footprints of launches. That of a kernel with PTX comes from the CPU engine, when
// it is needed. That of one without comes from its patches, and may serve for its shape.
#pragma once

#include "gpu/budget/deep.h"
#include "gpu/streams/activities.h"

// With the engine's lock. `kept` is NULL for a kernel without PTX. Returns NULL if it is not
// judged.
struct activity *launch_activity_begin(struct gpu_kernel *kernel,
                                       const struct launch_request *request,
                                       struct launch_origin origin, struct kept_launch *kept,
                                       struct deep_choice choice, bool is_admitted);
bool launch_activity_wants_footprint(const struct activity *activity); // from a hand-over
// Without the lock, just before it is made.
void launch_activity_trace(struct activity *activity);
// With the lock, for one whose patches have run. The flags are by object, kind and probe.
struct patch_report;
void launch_activity_take_probes(struct activity *activity, const struct live_object *objects,
                                 size_t count, struct patch_report *report);
// Without the lock, for every launch that was made.
void launch_note_signals(const struct gpu_kernel *kernel, const struct kept_launch *kept,
                         const struct launch_request *request);
