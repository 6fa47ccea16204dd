// variables.h: holds copies to the host's stack and static variables. Only the supervisor reads
// symbols and debug information, so it is told where each range lies, and decides.
#pragma once

#include "check/host_memory/range.h"

// Callers hold their engine's lock.
void variables_check_range(const struct host_range *range);
