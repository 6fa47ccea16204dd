// debug_pages.h: maps host pages at device addresses, so that gdb can read and write a mirror
// there.
//
// The driver keeps those addresses as an inaccessible mapping with nothing behind it, and is none
// the wiser while it is replaced. Callers hold the engine's lock.
#pragma once

#include "base/alloc.h"

// Call in order of address. Ranges may share pages.
void shown_request(uint64_t base, uint64_t size);
void shown_map(void);
// Our own view of a requested address, which sets off no watchpoint. NULL if it could not be
// mapped.
uint8_t *shown_alias(uint64_t address);
void shown_unmap(void);
