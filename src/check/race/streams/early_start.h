// early_start.h: programmatic dependent launch. Such a launch follows the one ahead of it in its
// stream, its prerequisite, only from where its threads have waited for that.
#pragma once

#include "check/race/shadow/record.h"

// Call as a launch is admitted. Returns its prerequisite's first block, or 0.
uint32_t early_start_prerequisite(const struct launch *launch);
void early_start_begin_run(const struct launch *launch);

bool is_prerequisite(record r);
// Whether a record of another launch precedes the lanes, or for none, their whole block.
bool launch_precedes(record r, const struct warp *warp, uint32_t lanes);
