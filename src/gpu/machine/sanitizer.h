// sanitizer.h: NVIDIA's Sanitizer API, which patches machine code. It is opened at run time, from a
// toolkit or a wheel. Callers hold the engine's lock, and the context is current.
#pragma once

#include "gpu/context.h"

void sanitizer_open(void); // before the driver is initialised
void sanitizer_close(const char *why);
// Why kernels cannot be patched in the context, or NULL if they can.
const char *sanitizer_obstacle(struct gpu_context *context);

// No kernel of the module may be running, for either.
bool sanitizer_patch(CUmodule module, bool seeks_races);
bool sanitizer_unpatch(CUmodule module);
// What the patches get in the kernel's launches from now on; with 0, they do nothing.
bool sanitizer_set_data(CUfunction function, uint64_t data);
