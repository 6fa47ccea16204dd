// watchdog.h: ends a launch that its hand-over has shown to hang.
//
// The launch still runs, so the GPU has the last word. Nothing can cancel a kernel, but a trap in
// another ends the context. That one goes first, while there is room for it on the device.
#pragma once

#include "gpu/context.h"

// Call just before and just after the launch, without the engine's lock. Zero means no watchdog.
uint64_t watchdog_start(struct gpu_context *context);
void watchdog_stop_after(uint64_t watchdog, CUstream stream);
