// observer.h: watches over a launch that has been handed over. It feeds the mirror, ends a sample,
// and keeps back what the checkers would report only because the mirror is not the device.
// One launch at a time.
#pragma once

#include "gpu/handover/handover.h"

struct oversight {
    uint64_t blocks_finished;
    const char *problem; // why the run was given up, or NULL
};

// Call first, before any other observer is attached, and then after the checkers are.
void overseer_attach(struct launch *launch, enum depth depth);
void overseer_adapt_checkers(struct launch *launch);
struct oversight overseer_result(void);
