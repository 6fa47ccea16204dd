// heirs.h: keeps a program's children checked when it gives them an environment of their own, as
// `env -i` and many test runners do. For the audit modules, which bind the C library's functions
// that start programs to stand-ins that put our settings back.
#pragma once

#include <link.h>
#include <stdint.h>

// The names of the variables to put back, with colons. A child in which it is empty is left alone.
#define ENV_KEEP "WARPCHECK_KEEP"
// In front of the name of a list such as LD_AUDIT: the entry that is ours.
#define ENV_ADDS "WARPCHECK_ADDS_"

// Call it from la_objopen.
void heirs_note_object(struct link_map *object, Lmid_t space);
// Call it from la_preinit.
void heirs_prepare(void);
// Returns what to bind the symbol to: its own address, or a stand-in. Not for dlsym's bindings.
uintptr_t heirs_binding(const char *name, uintptr_t address);
