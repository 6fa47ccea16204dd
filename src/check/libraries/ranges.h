// ranges.h: the names that a program gives to what a thread is doing, through NVTX or Kokkos.
#pragma once

#include "check/host_stack.h"

// A copy that lives as long as the process, without control characters. NULL stays NULL.
const char *keep_name(const char *name);

// These return the depth of the range, from 0. One without a name is counted, but not shown.
int range_push(const char *name);
int range_pop(void);
// The same stack, with the ranges that this thread is in. NULL stays NULL.
const struct host_stack *stack_in_ranges(const struct host_stack *stack);
