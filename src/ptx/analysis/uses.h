// uses.h: what a function does with the values that it loads and computes.
#pragma once

#include "ptx/analysis/cfg.h"

// A selp, or an and or or of predicates, that keeps or discards a loaded value.
struct selection {
    uint32_t load, selp; // instruction indices
    bool keeps_if_true;
    uint8_t condition; // the operand that decides
};

struct uses {
    bool *steers; // by register: it can affect what some loop does
    // By instruction: a volatile load whose value decides when its loop ends or is just returned,
    // or any load whose value is a compare-and-swap's first guess.
    bool *polls;
    // Loads that the compiler may have hoisted out of a condition: their values go nowhere but to
    // these selections, with no loop or synchronisation on the way. Grouped by load, last first.
    VEC(struct selection) selections;
};

void uses_init(struct uses *uses, const struct ptx_function *function, const struct cfg *cfg);
void uses_deinit(struct uses *uses);
