// quarantine.h: holds on to freed memory for a while, so that a stale pointer does not lead to a
// new allocation. It is bounded, and given up whenever the driver runs out of memory.
// Callers hold the engine's lock, except for quarantine_empty.
#pragma once

#include "gpu/allocations.h"

bool quarantine_has_room_for(const struct allocation *allocation);
void quarantine_add(struct allocation *allocation);
bool quarantine_empty(void); // returns whether it held anything
void quarantine_forget(const struct context *context);
uint64_t quarantine_device_bytes(const struct context *context);
