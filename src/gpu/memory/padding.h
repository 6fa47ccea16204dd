// padding.h: the bytes after an allocation that keep the next from touching it. The driver rounds
// sizes up, so they can cost as much as the allocation, and they cannot be given back while it
// lives. What they cost a device is therefore bounded. Callers hold the engine's lock.
#pragma once

#include "gpu/memory/allocations.h"

enum { PADDING_BYTES = 256 };

// Gives a note if not.
bool padding_is_affordable(const struct gpu_context *context, enum allocation_source source,
                           enum object_kind kind, uint64_t size);
// Call when an allocation has been made, and when the driver has it back.
void padding_begin(const struct gpu_allocation *allocation);
void padding_end(struct gpu_allocation *allocation);
