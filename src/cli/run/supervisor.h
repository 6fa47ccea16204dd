// supervisor.h: runs the program and collects what its processes find.
#pragma once

#include "cli/run/run.h"

// Returns when the program, and every process of it that uses CUDA, has ended. Signals stay
// blocked afterwards, so that nothing cuts the report short.
struct err *supervise(struct run *run);
