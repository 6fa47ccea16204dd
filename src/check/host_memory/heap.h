// heap.h: knows the exact size of each block from the C library's malloc, and holds copies to it.
// Any thread may call these.
#pragma once

#include "check/host_memory/range.h"
#include "cuda/timeline.h"

// Blocks from before this call, or from another allocator, are not known.
void heap_watch(void);

// Reports a range that runs past the end of a block, and returns false.
bool heap_check_range(const struct host_range *range);

// Work reads these bytes in its turn, so their block must live until the host has waited for it.
void heap_lend(uint64_t address, uint64_t size, const struct work *work);
void heap_before_wait(const struct moment *moment);
