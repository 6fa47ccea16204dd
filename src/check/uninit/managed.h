// managed.h: what the host may have written to managed memory.
//
// Its writes cannot be seen. But it has a mapping of its own, and Linux says which pages of that
// have been touched. All of such a page counts as written. Calls may run concurrently.
#pragma once

#include "cpu/memory/memory.h"

// For a page of pinned or managed memory.
bool host_may_have_touched(uint64_t address);

// Brings the object's record up to date for the page that holds `offset`.
void managed_catch_up(const struct object *object, uint64_t offset);
