// verdicts.h: the launches that were found to have no race and no fault of synchronisation. One
// that must make the same accesses needs no cells. Callers hold the engine's lock.
#pragma once

#include "gpu/code/kept_launch.h"

void verdict_keep(const struct kept_launch *launch);
bool verdict_serves(const struct kept_launch *launch);
