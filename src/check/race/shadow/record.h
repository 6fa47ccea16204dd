// record.h: what is remembered of an access.
#pragma once

#include "check/race/shadow/access_kind.h"
#include "cpu/events.h"

// Blocks are numbered from 1 across launches. A warp's time moves on when it synchronises.
enum { KIND_BITS = 4, THREAD_BITS = 10, TIME_BITS = 23, BLOCK_BITS = 27 };
enum {
    THREAD_SHIFT = KIND_BITS,
    TIME_SHIFT = THREAD_SHIFT + THREAD_BITS,
    BLOCK_SHIFT = TIME_SHIFT + TIME_BITS
};
enum {
    LAST_TIME = (1 << TIME_BITS) - 1,
    LAST_BLOCK = (1 << BLOCK_BITS) - 2,
    UNKNOWN_SITE = UINT16_MAX
};

// Block, time, thread and kind, from the top down, so that records compare by block and then time.
typedef uint64_t record;

static const record RECORD_WARP = ~(record)0 << BLOCK_SHIFT | (record)(MAX_WARPS - 1) * WARP_SIZE
                                                                  << THREAD_SHIFT;
static const record RECORD_LANE = (record)(WARP_SIZE - 1) << THREAD_SHIFT;
static const record RECORD_TIME = (record)LAST_TIME << TIME_SHIFT;

static inline record record_create(uint32_t block, uint32_t time, uint32_t thread,
                                   enum access_kind kind) {
    return (uint64_t)block << BLOCK_SHIFT | (uint64_t)time << TIME_SHIFT | thread << THREAD_SHIFT |
           kind;
}

static inline uint32_t record_block(record r) {
    return (uint32_t)(r >> BLOCK_SHIFT);
}

static inline uint32_t record_time(record r) {
    return r >> TIME_SHIFT & LAST_TIME;
}

static inline uint32_t record_thread(record r) {
    return r >> THREAD_SHIFT & ((1 << THREAD_BITS) - 1);
}

static inline enum access_kind record_kind(record r) {
    return r & ((1 << KIND_BITS) - 1);
}

enum { TICKET_BITS = TIME_BITS - 3 };

static inline uint32_t ticket_time(struct ticket_id ticket) {
    return (uint32_t)ticket.queue << TICKET_BITS | ticket.number % (1 << TICKET_BITS);
}

static inline bool record_is_async(record r) {
    return kind_is_async(record_kind(r));
}

// The narrowest group that has both threads.
static inline enum thread_group distance(record a, record b) {
    return (a ^ b) >> BLOCK_SHIFT ? GROUP_GRID : record_thread(a ^ b) >= WARP_SIZE;
}

// `first` is a warp's record for lane 0.
static inline record record_of_lane(record first, unsigned lane) {
    return first + (lane << THREAD_SHIFT);
}
