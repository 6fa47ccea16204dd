// pooled.h: holds the CPU engine's accesses to the regions inside allocations.
#pragma once

#include "cpu/machine.h"

void pooled_attach(struct launch *launch);
