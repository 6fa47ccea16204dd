// stop_requests.h: where and when the user wants to stop, as gdb last told us.
// The server writes these, so they live in fixed storage.
#pragma once

#include "debug/condition.h"

struct stop_settings {
    uint64_t breaks_on_launch, stops_every_warp;
    uint64_t is_stepping;    // a command that follows one thread is under way...
    uint64_t stepping_into;  // ...and is `step`, in the host thread with this ID
    uint64_t is_interrupted; // another host thread took a Ctrl-C
    uint64_t breaks_on_nan;
};

struct breakpoint {
    uint64_t number, address;
    bool has_condition;
    struct condition condition;
};

struct watch {
    uint64_t address, size, effects;
    uint64_t doorbell; // if not 0, what gdb watches in place of a range that is too large for it
};

// Something that a watchpoint on the focused thread's own data depends on.
struct watched_local {
    uint64_t depth;         // of the frame that the expression is in
    uint64_t name;          // a hash of a variable's, or 0 if anything may change its value
    uint64_t address, size; // of some local memory
};

enum { MAX_STOP_REQUEST_WORDS = 1 << 20, MAX_BREAKPOINTS = 1 << 16, MAX_WATCHES = 256 };

extern struct stop_requests {
    struct stop_settings settings;
    struct {
        struct breakpoint items[MAX_BREAKPOINTS]; // by address
        size_t count;
    } breakpoints;
    struct {
        struct watch items[MAX_WATCHES];
        size_t count;
    } watches;
    struct {
        struct watched_local items[MAX_WATCHES];
        size_t count;
    } locals;
    uint64_t locals_seen; // their fingerprint when gdb last looked
} stop_requests;

void stop_requests_set_breakpoints(const uint64_t *words, size_t count);
// The first at or after the address; the end of the list if there is none.
const struct breakpoint *stop_requests_breakpoints_from(uint64_t address);
#define EACH_BREAKPOINT_AT(each, stub)                                               \
    for (const struct breakpoint *each = stop_requests_breakpoints_from(stub);       \
         each < stop_requests.breakpoints.items + stop_requests.breakpoints.count && \
         each->address == (stub);                                                    \
         each++)
bool stop_requests_break_within(uint64_t address, uint64_t size);

// A breakpoint is spent once it has stopped in the current launch.
void stop_requests_spend(uint64_t number);
bool stop_requests_is_spent(uint64_t number);
void stop_requests_renew(void);
