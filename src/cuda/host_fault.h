// host_fault.h: catches host code that touches memory which is not open to it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Returns whether the access may now be tried again. If not, the program gets its SIGSEGV. The
// fault is in the program's own code or a copy routine, so it is safe to allocate and lock.
typedef bool host_fault_handler(uint64_t address, bool is_write);

void host_fault_catch(host_fault_handler *handler);
