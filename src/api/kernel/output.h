// output.h: what kernels print.
//
// As on hardware, output reaches the host's streams when the host next synchronises or launches.
// It comes sooner if a kernel faults or runs for long, so that a crash or Ctrl-C cannot lose it.
#pragma once

#include "cpu/events.h"

extern const struct observer output_observer;

void output_flush(void);
