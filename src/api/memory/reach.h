// reach.h: catches kernels that use memory which is there, but not theirs to use: a peer's without
// peer access, or a reserved range that is not mapped for them.
#pragma once

#include "cpu/events.h"

// Adds an observer, if the program has any such memory.
void reach_attach(struct launch *launch);
