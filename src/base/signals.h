// signals.h: for a handler that has been put in front of the program's own.
#pragma once

#include <signal.h>

// Does what the kernel would have done with the program's action, which it may reset. Call from a
// handler of a signal whose default is to end the process.
void signal_pass_on(struct sigaction *programs, int number, siginfo_t *info, void *context);
