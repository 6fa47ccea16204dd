// observer.h: watches over a launch that has been handed over. It feeds the mirror, ends it in
// time, and keeps back what the checkers would report only because the mirror is not the device.
// One launch at a time.
#pragma once

#include "gpu/handover/handover.h"

struct handover_result {
    uint64_t blocks_finished;
    const char *problem; // why the run was given up, or NULL
    bool would_hang;     // its threads wait at an mbarrier or for their cluster, for good
};

// Call first, before any other observer is attached, and then after the checkers are.
void handover_observer_attach(struct launch *launch, struct deep_choice choice);
void handover_observer_adapt_checkers(struct launch *launch);
struct handover_result handover_observer_result(void);
