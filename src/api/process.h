// process.h: the library's life in the program: first use, fork, and exit.
#pragma once

#include "api/call.h"

// Starts up on the first call, and fails those that come after shutdown or in a forked child.
status process_admit(enum call_needs needs);
bool process_has_shut_down(void);

// What the user chose on the command line.
struct settings {
    unsigned jobs, checks;
    bool is_strict;
    unsigned devices, architecture; // the latter is 0 if the program decides
    uint64_t device_memory;
};
const struct settings *process_settings(void);
