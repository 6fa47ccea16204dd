// overlap.h: the bytes of one copy, or of one batch, move in no set order.
#pragma once

#include "check/host_stack.h"

struct object;

struct copied_run {
    uint64_t address, size;
    bool is_written;
};

// Reports a race if a run that is written meets another. Sorts the runs.
void overlap_check(struct copied_run *runs, size_t count, bool is_batch, const char *function,
                   const struct host_stack *stack, struct object *(*find)(uint64_t address));
