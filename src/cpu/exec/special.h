// special.h: special registers and virtual time.
#pragma once

#include "cpu/exec/warp.h"

// The op's offset is special_selector() of the register.
op_handler exec_special, exec_nanosleep;

static inline int64_t special_selector(enum ptx_special special, unsigned axis) {
    return (int64_t)special << 2 | axis;
}

static inline bool special_varies_by_lane(enum ptx_special special) {
    return special == SPECIAL_TID || special == SPECIAL_LANEID ||
           (special >= SPECIAL_LANEMASK_EQ && special <= SPECIAL_LANEMASK_GE);
}

// The value of a special register that does not vary by lane.
uint64_t special_uniform_value(struct warp *warp, enum ptx_special special, unsigned axis);
