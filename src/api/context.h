// context.h: the state of the one virtual device: its contexts, limits and sticky error.
// Every context shares the same memory and streams.
#pragma once

#include "api/call.h"

status context_admit(enum api_layer layer, enum call_needs needs);

// The ordinal of this thread's current device.
int context_device(void);

// After a kernel fails, calls return its error until the device is reset.
void context_fail(status code);
bool context_has_failed(void);
status context_reset(void);

status context_init_driver(unsigned flags);
status context_retain_primary(CUcontext *context);
status context_release_primary(void);
bool context_primary_is_active(void);
status context_create(CUcontext *context);
status context_destroy(CUcontext context);
CUcontext context_current(void);
status context_set_current(CUcontext context);
status context_push(CUcontext context);
status context_pop(CUcontext *context);

extern unsigned context_flags;
status context_get_limit(int limit, size_t *value);
status context_set_limit(int limit, size_t value);
uint64_t context_heap_limit(void);
