// progress.h: keeps parked tasks moving, and decides when they never will.
//
// A host thread that waits runs them itself. While none does, a thread of ours takes turns with the
// program. Callers hold the API lock, once: waiting lets go of it.
#pragma once

#include "api/stream/task.h"

// Call after starting tasks. Runs all that can run now.
void progress_make(void);
// Returns when the task is done, as it will be if it is deadlocked, for then it fails.
void progress_await(const struct task *task);
// The answer to a query about work that is not done. A program that asks in vain for long is taken
// to be waiting.
status progress_not_ready(void);
// Whether the host is waiting for work, or asking about it.
bool progress_is_awaited(void);

// At exit: lets what can finish do so, and stops the rest.
void progress_finish(void);
