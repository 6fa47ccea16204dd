// context.h: the state of each virtual device: its contexts, limits and sticky error.
// The contexts of a device share its memory and its default stream.
#pragma once

#include "api/call.h"

status context_admit(enum api_layer layer, enum call_needs needs);

// The ordinal of this thread's current device.
int context_device(void);
status context_device_of(CUcontext context, int *device);
// Makes the device's primary context current, for the runtime.
status context_select_device(int device);
CUcontext context_primary(int device);

// After a kernel fails, calls return its error until the device is reset.
void context_fail(int device, status code);
status context_error(int device);
bool context_has_failed(void); // on any device
status context_reset(int device);

status context_init_driver(unsigned flags);
status context_retain_primary(CUcontext *context, int device);
status context_release_primary(int device);
bool context_primary_is_active(int device);
status context_create(CUcontext *context, unsigned flags, int device);
status context_destroy(CUcontext context);
status context_detach(CUcontext context);
CUcontext context_current(void);
status context_require_current(void);
status context_set_current(CUcontext context);
status context_push(CUcontext context);
status context_pop(CUcontext *context);

// These affect only speed.
status context_set_flags(CUcontext context, unsigned flags);
unsigned context_flags(CUcontext context);
extern unsigned context_cache_preference;

status context_get_limit(int limit, size_t *value);
status context_set_limit(int limit, size_t value);
size_t context_limit(int device, int limit);

// Whether kernels on a device may use the peer's memory.
bool context_reaches_peer(int device, int peer);
status context_set_peer_access(int peer, bool is_enabled, unsigned flags);
