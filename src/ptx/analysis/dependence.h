// dependence.h: what each register's value may differ with, between the threads of a launch.
#pragma once

#include "ptx/module.h"

enum dependence {
    ON_LANE = 1 << 0,
    ON_WARP = 1 << 1,
    ON_BLOCK = 1 << 2,
    ON_MEMORY = 1 << 3,  // loaded data
    ON_UNKNOWN = 1 << 4, // what comes from a caller, a callee or a local variable in memory
    ON_OTHERS = 1 << 5,  // values from other threads of the block, as in a reduction
};

struct dependences {
    uint8_t *of_register;
    bool *is_data; // by register: it is put to some use other than a comparison
    // Loaded data may decide where it stores to global memory, or whether it does.
    bool filters_stores;
};

void dependences_init(struct dependences *dependences, const struct ptx_function *function);
void dependences_deinit(struct dependences *dependences);
unsigned dependence_of(const struct dependences *dependences, const struct ptx_operand *operand);
