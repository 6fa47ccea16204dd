// plan.h: decides how a launch is checked, and does what must come before it. Call these without
// the engine's lock.
#pragma once

#include "gpu/code/launch.h"
#include "gpu/filter/filter.h"
#include "gpu/forward/forward.h"
#include "gpu/streams/activities.h"

struct plan {
    struct gpu_kernel *kernel;
    struct launch_origin origin;
    struct deep_choice choice;
    // Each of these may be NULL.
    struct kept_launch *kept;
    struct activity *activity;
    struct open_launch *filtered;
    struct standin *standin; // or else the original runs
    bool is_admitted, has_run, will_hang;
    struct arguments arguments;
};

// The plan has its kernel and stack, and is zero up to the count of its arguments.
void plan_make(struct plan *plan, const struct launch_request *request,
               const struct graph_step *step);
void plan_end(struct plan *plan, const struct launch_request *request, bool was_launched);
