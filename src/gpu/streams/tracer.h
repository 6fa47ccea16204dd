// tracer.h: takes the footprint of a launch as the CPU engine runs it. One launch at a time, with
// the engine's lock.
#pragma once

#include "gpu/streams/traces.h"

extern const struct observer tracer_observer;

// Of the latest launch that it observed. It may be of only part of that.
struct trace_set *tracer_take(void);
