// calls.h: lets gdb's expressions call device functions.
//
// gdb calls a twin's function as it would the host's. calls.py has that jump to bridge_called,
// and the arguments are read back as the function's DWARF says that gdb has laid them out.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { INTEGER_ARGUMENTS = 6, FLOAT_ARGUMENTS = 8 };

// bridge.S builds this on the stack.
struct host_call {
    uint64_t integers[INTEGER_ARGUMENTS], floats[FLOAT_ARGUMENTS];
    uint64_t result, return_address;
    uint64_t rest[];
};

// For the server: the first stub of the function that the next call is meant for, or 0 if it is
// not device code.
void calls_aim(uint64_t stub);

// Returns false, once the user knows why, if there is no result.
bool calls_answer(struct host_call *call);
