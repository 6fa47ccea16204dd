// deep.h: which launches get the costly checks, as --deep, the budget and gdb have it. Those are
// the filter or a hand-over for a kernel with PTX, and patches for one without. Callers hold the
// engine's lock.
#pragma once

#include "gpu/budget/budget.h"
#include "gpu/code/kernels.h"
#include "gpu/code/parameters.h"

#define DEEP_CHECKS (CHECK_BIT(UNINIT) | CHECK_BIT(RACE) | CHECK_BIT(SYNC) | CHECK_BIT(NAN))

enum depth {
    DEPTH_NONE,
    DEPTH_CHECKED,
    DEPTH_NAMED, // by --deep, so it is handed over
    DEPTH_DEBUGGED,
};

struct deep_choice {
    enum depth depth;
    double seconds; // after which a hand-over ends; 0 for never
    struct budget_grant grant;
};

// For the launch that is now being made. Its shape is worked out if it is given as 0.
struct deep_choice deep_choose(struct gpu_kernel *kernel, const struct launch_request *request,
                               uint64_t region_time, uint64_t shape, bool is_admitted);
// For one more run on the CPU engine, of a launch that has come under suspicion.
struct deep_choice deep_choose_again(struct gpu_kernel *kernel, uint64_t shape);
// For work on the side: protecting pages from the host, and filling a region.
struct deep_choice deep_choose_for_host(uint64_t shape);
bool deep_may_fill(void);

bool deep_may_filter(struct gpu_kernel *kernel);
bool deep_seeks_unwritten(void);

enum deep_wish {
    DEEP_NEVER,
    DEEP_PERHAPS,   // if gdb comes to ask for it
    DEEP_BY_BUDGET, // for its turn
    DEEP_DUE,       // in one of its launches to come
};

enum deep_wish deep_wish_for(struct gpu_kernel *kernel, bool is_admitted);
