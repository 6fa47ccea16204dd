// deep.h: which launches get the costly checks, as --deep, the budget and gdb have it. Those are a
// hand-over for a kernel with PTX, and patches for one without. Callers hold the engine's lock.
#pragma once

#include "gpu/budget/budget.h"
#include "gpu/code/parameters.h"

#define DEEP_CHECKS (CHECK_BIT(UNINIT) | CHECK_BIT(RACE) | CHECK_BIT(SYNC) | CHECK_BIT(NAN))

enum depth { DEPTH_NONE, DEPTH_SAMPLE, DEPTH_WHOLE, DEPTH_DEBUGGED };

struct deep_choice {
    enum depth depth;
    double seconds; // after which a hand-over ends; 0 for never
    struct budget_grant grant;
};

// For the launch that is now being made.
struct deep_choice deep_choose(struct gpu_kernel *kernel, const struct launch_request *request,
                               uint64_t region_time, bool is_admitted);

enum deep_wish {
    DEEP_NEVER,
    DEEP_PERHAPS,   // if gdb comes to ask for it
    DEEP_BY_BUDGET, // for its turn
    DEEP_DUE,       // in one of its launches to come
};

enum deep_wish deep_wish_for(struct gpu_kernel *kernel, bool is_admitted);
