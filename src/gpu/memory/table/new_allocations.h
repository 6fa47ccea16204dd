// new_allocations.h: tells running kernels of the allocations that their tables are too old to
// list, as a kernel that serves a queue needs. Callers hold the engine's lock.
#pragma once

#include "gpu/context.h"

uint64_t
new_allocations_address(struct gpu_context *context); // of a `struct new_allocations`; 0 on failure
void new_allocations_add(uint64_t base, uint64_t end);
uint32_t new_allocations_count(void);
