// thread.h: watches a thread's accesses to mixed pages, from one of its CUDA calls to the next.
//
// A protection key forbids a page to that thread alone, so other threads and processes are not
// disturbed. Linux holds the thread's system calls to the key too, so each of them is trapped, by
// syscall user dispatch, and made with the key open. Whatever is unusual just ends the watch.
// On a machine without keys, mprotect stands in for them while the program has only that thread.
#pragma once

#include "loader/signals.h"

#include <stdint.h>

// In traps, which take a few microseconds each.
enum { THREAD_WATCH_ALLOWANCE = 2048 };

// Call before the process starts any thread. Without it, none is ever watched.
void thread_watch_init(void);

// The key for pages whose writes, or whose reads too, are to be seen. 0 if none can be watched.
uint8_t thread_watch_key(bool sees_reads);
bool thread_watch_has_real_keys(void);

// For the calling thread, until the allowance is spent. Call the first under the API lock.
void thread_watch_begin(int32_t *allowance);
void thread_watch_end(void);

// Counts the watches that could not begin, or ended early.
uint64_t thread_watch_lapses(void);

// If the fault is due to a key of ours, lets the instruction run and returns true.
bool thread_watch_step(const siginfo_t *info, ucontext_t *context, bool is_on_watched_page);
