// supervisor.h: runs the program and collects what its processes find.
#pragma once

#include "cli/options.h"
#include "report/report.h"

// Returns when the program, and every process of it that uses CUDA, has ended. `wait_status` is
// as from waitpid. Signals stay blocked afterwards, so that nothing cuts the report short.
struct err *supervise(const struct options *options, struct report *report, int *wait_status);

// Whether stderr is a terminal, and the user has not turned colour off.
bool stderr_has_colour(void);
