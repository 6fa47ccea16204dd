// workers.h: the threads that help the launching thread. One task at a time.
#pragma once

#include "cpu/machine.h"

typedef void worker_task(struct worker *worker, void *context);

// The state that the launching thread works with.
struct worker *workers_first(void);
// Offers the task to `count` helpers, and returns at once.
void workers_offer(unsigned count, worker_task *task, void *context);
// For tests: WARPCHECK_ALWAYS_SHARE has even the smallest launch shared, once its helpers are up.
bool workers_must_share(void);

// Withdraws the offer, and waits for the helpers that took it up.
void workers_finish(void);

// For any thread of ours.
bool workers_start_thread(pthread_t *thread, void *(*function)(void *), void *argument);
void workers_join_thread(pthread_t thread);
// How many such threads there are, helpers included.
unsigned workers_thread_count(void);
unsigned workers_helper_count(void);
