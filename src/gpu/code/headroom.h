// headroom.h: checked code needs more of the device's heap and stack than the original, so those
// limits are raised, out of the program's sight. Callers hold the lock, and the context is current.
#pragma once

#include "gpu/context.h"
#include "gpu/instrument/instrument.h"

// Call before the code is loaded, and before each launch. False if the device has no room at all.
bool headroom_provide(struct gpu_context *context, const struct checked_code *code);

size_t headroom_as_asked(struct gpu_context *context, CUlimit limit, size_t value);
void headroom_note_set(struct gpu_context *context, CUlimit limit);

// What headroom_give_back would free. The latter needs neither the lock nor the context, waits for
// the device, and returns whether there was any.
uint64_t headroom_spare_bytes(const struct gpu_context *context);
bool headroom_give_back(struct gpu_context *context);
