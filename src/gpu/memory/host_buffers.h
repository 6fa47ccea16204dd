// host_buffers.h: holds a copy's side in ordinary host memory to its heap block or variable.
#pragma once

#include "gpu/memory/copies.h"

// At the engine's start. Blocks that the program allocated before then are not known.
void host_buffers_watch(void);
// With the engine's lock held, and the call's stack captured.
void host_buffers_check(const struct call_in_flight *call, struct transfer transfer);
