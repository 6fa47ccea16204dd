// guard.h: catches host code that touches pinned or managed memory while pending work uses it,
// by protecting those pages until the host has waited. Callers hold the API lock.
#pragma once

#include "cpu/memory.h"

// The object's uses have changed. Does nothing for memory that cannot be guarded.
void guard_request(struct object *object);
void guard_forget(struct object *object);
// Brings the protection up to date.
void guard_update(void);
void guard_lift_all(void);

enum guard_verdict {
    GUARD_NOT_OURS,
    GUARD_OPENED,
    GUARD_STEP, // a harmless access to a guarded page: run one instruction, then call guard_stepped
};

enum guard_verdict guard_fault(uint64_t address, bool is_write);
void guard_stepped(void);
// Checks a range that is about to be given to the kernel, and opens its pages.
void guard_open_range(uint64_t address, uint64_t size, bool is_write);

// A guard's signals would stop a debugger.
static inline bool can_be_guarded(const struct object *object) {
    return object_is_host_visible(object) && object->kind != OBJECT_REGISTERED &&
           !memory_shows_device;
}
