// quarantine.h: holds on to freed memory for a while, so that a stale pointer does not lead to a
// new allocation. It is bounded, and given up whenever the driver runs out of memory.
//
// It makes the program wait no more than it would have: memory leaves only within a call of the
// kind that freed it. These take the engine's lock themselves, and release it before they wait.
#pragma once

#include "gpu/memory/allocations.h"

bool quarantine_has_room_for(const struct gpu_allocation *allocation);
// The allocation is marked as held. For a plain free, its context has just been idle.
void quarantine_add(struct gpu_allocation *allocation);
CUresult quarantine_add_in_stream(struct gpu_allocation *allocation, CUstream stream);

// Waits for whatever may still use the memory. Returns whether it held any.
bool quarantine_empty(struct gpu_context *context);
// Gives the pools their memory back, without waiting for the program's streams.
void quarantine_empty_pools(struct gpu_context *context);
void quarantine_forget(struct gpu_context *context); // the driver has freed it all
uint64_t quarantine_device_bytes(const struct gpu_context *context);
