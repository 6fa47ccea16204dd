// pattern.h: fills new memory with a rare word, which shows what nothing has written since,
// whatever kernels have run.
#pragma once

#include "gpu/call.h"
#include "gpu/memory/allocations.h"

// Call these two without the engine's lock. A stream-ordered allocation gives its stream.
void pattern_fill_allocation(uint64_t address, const CUstream *stream);
// For memory that the stream's earlier work may still be using, within the budget.
void pattern_fill_reused(struct range range, CUstream stream);

// Whether that is worth asking for. Callers hold the lock.
bool pattern_wants_region(const struct object *region);

// Marks the words of a copy that still hold it.
void pattern_mark(struct object *copy, uint64_t offset, uint64_t size);
// For bytes that have just come to the host. Callers hold the lock.
void pattern_check_download(struct call_in_flight *call, const void *bytes, struct range from);
