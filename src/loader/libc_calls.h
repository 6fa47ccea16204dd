// libc_calls.h: the C library's functions that an engine may stand in front of.
//
// An audit module leads every call of them through a slot, which at first holds the real function.
// So an engine interposes nothing by name, and may be loaded at any time.
#pragma once

#include <stddef.h>

struct libc_slot {
    const char *name; // NULL ends the table
    void *_Atomic target;
};

// The engine's variable, in which the audit module puts its table.
#define LIBC_SLOTS warpcheck_libc_slots

// Sets *real to what the calls reached until now, and leads them to the hook. Without an audit
// module, it does only the first.
void libc_call_redirect(const char *name, void *hook, void *real);

// For a function with `hook_` in front of its name, and a pointer with `real_`.
#define REDIRECT(name) libc_call_redirect(#name, (void *)hook_##name, (void *)&real_##name)
