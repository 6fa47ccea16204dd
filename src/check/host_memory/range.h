// range.h: ordinary host memory that a copy is about to use.
#pragma once

#include "check/host_stack.h"

struct host_range {
    uint64_t address, size;
    const char *role; // "source" or "destination"
    const char *function;
    const struct host_stack *(*stack)(const void *stub); // costly, so asked for only if needed
};
