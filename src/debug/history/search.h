// search.h: finds where a backward command leads, by watching a wave run again up to a moment.
#pragma once

#include "debug/history/history.h"
#include "debug/live_threads.h"

// history.py lists these in the same order.
enum quest { QUEST_STEP, QUEST_NEXT, QUEST_FINISH, QUEST_CONTINUE, QUEST_ORIGIN, QUEST_RACE };

struct query {
    uint64_t quest;
    uint64_t level;         // of the frame, counted from the kernel's, with inlined calls
    uint64_t address, size; // of what was written or raced for
    struct thread_id thread;
    uint64_t line; // of a race's other access
    moment before;
};

enum find_kind {
    FOUND_NOTHING,
    FOUND_PLACE,
    FOUND_BREAKPOINT, // gdb has the last word on this and the watches
    FOUND_WATCH,      // at `address`
    FOUND_LOCAL_WATCH,
    FOUND_START,    // of what history there is
    FOUND_ARGUMENT, // the value came with the launch
};

// Always a moment just before an instruction.
struct find {
    enum find_kind kind;
    moment when;
    struct thread_id thread;
    uint64_t stub; // 0 for the thread's own
    uint64_t address;
};

void search_begin(const struct query *query);
void search_begin_wave(void);
// Returns false once there is nothing more to see in this wave.
bool search_instruction(struct warp *warp);
void search_before_access(const struct access *access);
void search_after_access(const struct access *access);
// Whether the answer may lie in an earlier wave.
bool search_goes_on(void);
struct find search_result(void);
