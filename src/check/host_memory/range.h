// range.h: ordinary host memory that a copy is about to use.
#pragma once

#include "check/host_stack.h"

struct host_range {
    uint64_t address, size;
    const char *role; // "source" or "destination"
    const char *function;
    const struct host_stack *stack; // of the call, or NULL to have it captured only if needed
    const struct host_stack *(*capture_stack)(const void *stub);
};

static inline const struct host_stack *host_range_stack(const struct host_range *range) {
    return range->stack ?: range->capture_stack(NULL);
}
