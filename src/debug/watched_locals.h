// watched_locals.h: tells when a watchpoint on a thread's own variables may have changed.
// Only gdb can evaluate the expression, and showing it the thread costs as much as thousands of
// lines.
#pragma once

#include "debug/live_threads.h"

// Covers the variables that the expressions name. It is 0 if the thread is not in their frames.
uint64_t watched_locals_fingerprint(struct thread thread);
