// host_writes.h: what the host may have written to pinned and managed memory.
//
// Its writes cannot be seen. But it has a mapping of its own, and Linux says which pages of that
// have been touched. There, all counts as written except runs of the pattern that the memory began
// with. Calls may run concurrently.
#pragma once

#include "check/checks.h"

// For a new object. One that is too large to fill is known by its pages alone.
void host_writes_begin(struct object *object);

bool host_may_have_touched(uint64_t address);
// Brings the object's record up to date for these bytes.
void host_writes_catch_up(struct span span);
