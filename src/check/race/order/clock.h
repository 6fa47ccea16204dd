// clock.h: sparse vector clocks that share their structure.
//
// A clock says, for each thread of a launch, the time before which its accesses are known to have
// happened. Clocks are immutable, with counted references, so that passing one on costs nothing,
// and joining two takes a bounded time, however many threads they cover.
// NULL is the empty clock. Any thread may use any clock that it holds a reference to.
#pragma once

#include "cpu/program.h"

struct clock;

// Each returns a new reference. Blocks are numbered by the caller, from 1.
struct clock *clock_for_block(uint32_t block, uint32_t time);
struct clock *clock_for_warp(uint32_t block, uint32_t warp, const uint32_t times[WARP_SIZE]);

// That some lanes' parts of one of a warp's tickets are complete.
struct clock *clock_for_ticket(uint32_t block, uint32_t warp, uint32_t ticket, uint32_t lanes);
// A clock within a clock, under a small label; such are joined label by label. It leaves out those
// that `inner` has itself.
struct clock *clock_nested(unsigned label, struct clock *inner);
// It stays the outer clock's.
struct clock *clock_inner(const struct clock *clock, unsigned label);

// Replaces the reference in *into with one to the join. `other` stays the caller's.
void clock_join(struct clock **into, struct clock *other);
// Likewise, but takes over the reference to `other`.
void clock_absorb(struct clock **into, struct clock *other);
void clock_clear(struct clock **clock);

// The part of a clock about blocks numbered `first`, a power of two, or up to twice that, as a new
// reference.
struct clock *clock_upper_part(struct clock *clock, uint32_t first);

// What some lanes did at a time, or their parts of a ticket.
struct clock_point {
    uint32_t block, warp, lanes, time;
    bool is_ticket;
};

// All but the last take a bounded time, and may say no wrongly.
enum effort { EFFORT_LEAST, EFFORT_SOME, EFFORT_FULL };
bool clock_covers(const struct clock *clock, struct clock_point at, enum effort effort);
