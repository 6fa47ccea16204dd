// build.h: writes a `struct bounds_table` from the allocations. Private to this folder.
#pragma once

#include "base/text.h"

// Returns how many records it had to go through.
size_t table_build_whole(struct text *bytes);
// Only for the addresses that have changed since that generation.
void table_build_changes(struct text *bytes, uint64_t generation);
