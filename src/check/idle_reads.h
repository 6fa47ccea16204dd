// idle_reads.h: reads whose value the program never looks at, and which therefore cannot race.
// Calls may run concurrently.
#pragma once

#include "cpu/module.h"

// Whether the site is a load that ignores the byte at this address.
bool is_idle_read(const struct site *site, uint64_t address);
