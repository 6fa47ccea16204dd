// saving.h: --save-launch, for the faults that a stand-in finds on the GPU.
//
// Those are known only once the launch has changed its buffers, so what it may write is copied
// first, on the device, and the host waits for each launch. Call these without the engine's lock.
#pragma once

#include "gpu/code/kept_launch.h"

// Returns whether saving_end must be called, once the launch has been made or has failed.
bool saving_begin(const struct kept_launch *launch);
void saving_end(const struct kept_launch *launch);
