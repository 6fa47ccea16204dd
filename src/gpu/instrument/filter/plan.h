// plan.h: whether the filter can follow a kernel, and how finely it must.
//
// The filter is code in a stand-in that marks a block as suspect if the CPU engine might find a
// race, an unwritten value, a NaN or a fault of synchronisation in it. It reports nothing itself.
#pragma once

#include "ptx/analysis/survey.h"

struct filter_plan {
    struct survey survey;
    bool can_follow;
    // A granule is as large as the smallest write.
    unsigned global_shift, shared_shift;
    bool uses_shared;
    unsigned barriers;
};

void filter_plan_init(struct filter_plan *plan, const struct source_map *map,
                      const struct ptx_function *kernel);
