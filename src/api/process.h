// process.h: the library's life in the program: first use, fork, and exit.
#pragma once

#include "api/call.h"

// Starts up on the first call, and fails those that come after shutdown or in a forked child.
status process_admit(enum call_needs needs);
bool process_has_shut_down(void);
// What the first CUDA call does. Returns whether the process runs under the debugger.
bool process_start(void);
