// branches.h: a branch on a meaningless value is no use of it, if all that depends on the branch is
// arithmetic, as within sinf. What that code may have set is then meaningless where its paths join.
#pragma once

#include "check/uninit/uninit.h"

// Returns whether the branch, whose source is tainted in these lanes, is such a one.
bool tainted_branch_begin(struct warp *warp, const struct op *branch, uint32_t lanes);
// Call before each operation.
void tainted_branch_step(struct warp *warp, const struct op *op);
// The lanes that are on their way to a join, in this frame or in a caller's.
uint32_t steered_lanes(const struct frame *frame);
