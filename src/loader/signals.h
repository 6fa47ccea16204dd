// signals.h: puts handlers of ours in front of the program's, and keeps them there. The program
// still sets and gets its own actions, and they take effect as they would have.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

// Returns whether it has dealt with the signal, which the program then does not get.
typedef bool signal_filter(const siginfo_t *info, ucontext_t *context);

// For a signal whose default is to end the process. The filter runs with no more signals blocked.
void signals_filter(int number, signal_filter *filter);

// From now on, `enter` runs before every handler, ours or the program's, and `leave` gets its
// result if the handler returns. False if some handler has been set behind our back, and cannot be
// given this.
bool signals_bracket(bool (*enter)(void), void (*leave)(bool));

// The code by which handlers return.
const void *signals_restorer(void);
