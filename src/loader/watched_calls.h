// watched_calls.h: functions of other libraries whose calls an engine may look at first.
//
// An audit module leads each call through a record's target, with the record in %r11. The target is
// the real function until an engine has a watcher, which may be before or after the library loads.
#pragma once

#include "loader/symbols.h"

struct watched_call {
    void *_Atomic target;
    void *real;
    const char *name;
    const char *library; // its path
    void *_Atomic state; // the engine's
    struct watched_call *next;
};

struct watched_calls {
    struct watched_call *_Atomic first;
    void *_Atomic watcher;
};

// The engine's variable, in which the audit module puts its list.
#define WATCHED_CALLS warpcheck_watched_calls

// PyTorch calls the first for each block that it hands out or takes back, and the second before
// any.
#define TORCH_REPORT_MEMORY "_ZN3c1027reportMemoryUsageToProfiler"
#define TORCH_START_CUDA "_ZN3c104cuda28device_count_ensure_non_zeroEv"
#define TORCH_CUDA_LIBRARY "libc10_cuda.so"

// For the audit module: watches the object's functions whose names start with the prefix.
void watched_calls_add(const struct link_map *object, const char *prefix);
// Likewise, but they lead to `target` for good, and are not in the list.
void calls_lead_to(const struct link_map *object, const char *prefix, void *target);
extern struct watched_calls watched_calls;
