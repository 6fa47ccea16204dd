// region_bounds.h: holds the CPU engine's accesses to the regions inside allocations.
#pragma once

#include "cpu/machine.h"

// Bulk and tensor copies are held to them in any case.
void region_bounds_attach(struct launch *launch, bool checks_each_access);
