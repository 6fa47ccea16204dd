// lines.h: follows one thread through its lines and calls, as gdb's forward commands would stop.
#pragma once

#include "debug/history/search.h"

void lines_begin(void);
// For each instruction that the thread begins, outside intrinsics.
void lines_follow(struct thread thread);

// The start of the latest line: in any call, or in the call at that level or its callers.
struct find lines_latest(void);
struct find lines_latest_within(size_t level);
// The instruction that made the call at that level.
struct find lines_call_of(size_t level);
