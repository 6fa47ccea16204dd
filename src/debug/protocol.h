// protocol.h: what the process and gdb say to each other, in 64-bit words. protocol.py is the
// other end.
//
// The process speaks by calling a function on which gdb keeps a breakpoint. gdb speaks to a server
// that shares the process's memory but is not traced, so that it answers while the program is
// stopped. Calling functions in the program instead would resume it behind the user's back.
#pragma once

#include "base/alloc.h"

// clang-format off
enum event_kind {       // words sent -> words answered
    EVENT_HELLO,        // -> the number in the name of gdb's socket
    EVENT_SERVING,      // the server has connected
    EVENT_FIND_TWIN,    // key, size -> address, whether it has yet to be written
    EVENT_TWIN_WRITTEN, // key
    EVENT_HOST_FRAME,   // -> struct host_registers
    EVENT_MESSAGE,      // whether it is an API error -> whether to stop
    EVENT_STOP_AT,      // address, enum stop_reason
    EVENT_SAY,          // the address of some text
};

enum stop_reason { STOP_FINDING, STOP_HOST_FINDING, STOP_ENTRY, STOP_INTERRUPT, STOP_THREAD_EXITED,
                   STOP_WENT_BACK, STOP_HISTORY_BEGINS, STOP_PRESENT, STOP_FOUND_NOTHING, STOP_IS_ARGUMENT };

enum request_kind {      // words sent -> words answered
    REQUEST_MAP,         // address, size of a twin -> whether that worked
    REQUEST_SETTINGS,    // struct stop_settings
    REQUEST_BREAKPOINTS, // for each: number, address, whether it has a condition, code length, code
    REQUEST_WATCHES,     // for each: struct watch
    REQUEST_LOCALS,      // for each: struct watched_local
    REQUEST_STOPPED,     // the numbers of the breakpoints that stopped in a twin
    REQUEST_STATUS,      // -> nothing if no launch is running; else see answer_status
    REQUEST_PATHS,       // -> for each: block, warp, lanes, address, enum path_state
    REQUEST_BLOCKS,      // -> how many are live, those of parked launches included
    REQUEST_ARRIVALS,    // -> for each block: its number, its threads at the cluster's barrier
    REQUEST_MBARRIER,    // address -> struct mbarrier's fields, then block and warp for each waiter
    REQUEST_FOCUS,       // block, thread -> pc and record, or nothing if it is not live
    REQUEST_TRAVEL,      // the start of a struct query -> 0, or the address of why not
    REQUEST_EDITED,      // address, size of what the user has written
    REQUEST_WRITER,      // address, size, whether the latest launch counts -> see answer_writer
    REQUEST_CALL,        // a function's first stub, or 0 -> where gdb's call must jump
    REQUEST_CODE,        // an address -> for each of its stub's instructions: text, length
};
// clang-format on

enum { EVENT_WORDS = 8 };

struct event {
    uint64_t kind;
    uint64_t words[EVENT_WORDS];
};

// Returns gdb's answer. If no gdb is listening, that is all zero.
struct event tell_gdb(enum event_kind kind, uint64_t first, uint64_t second);

void tell_user(const char *format, ...) PRINTF_LIKE(1);

// Returns false, with errno set, if it could not be started.
bool server_start(uint64_t socket_number);
