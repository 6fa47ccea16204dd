// history.h: what it takes to put a debugged launch back as it was.
//
// Time is a count of the instructions that warps have begun. The schedule repeats exactly, and
// between two waves of blocks nothing is live, so any moment is reached by restoring global memory
// to the start of its wave and running on from there.
#pragma once

#include "cpu/events.h"

// A time, and how far its instruction has got: each lane comes to it, then makes its accesses.
typedef uint64_t moment;
enum { PHASE_ACCESSES = WARP_SIZE, PHASE_UNKNOWN = 2 * WARP_SIZE, PHASE_BITS = 7 };

static inline moment moment_at(uint64_t time, unsigned phase) {
    return time << PHASE_BITS | phase;
}

static inline uint64_t time_of(moment when) {
    return when >> PHASE_BITS;
}

static inline unsigned phase_of(moment when) {
    return when % (1 << PHASE_BITS);
}

struct wave {
    uint64_t blocks_before;
    uint64_t start;   // the time before its first instruction
    uint64_t course;  // at its end
    struct map pages; // that it wrote, as it found them
};

extern struct history {
    uint64_t time;
    unsigned phase;
    uint64_t course; // a hash of this wave's instructions, to notice a rerun that strays
    VEC(struct wave) waves;
    size_t wave; // that is running, if there are any
    bool is_past;
    const char *limit; // why it does not reach back to the launch's start, or NULL
} history;

static inline moment history_now(void) {
    return moment_at(history.time, history.phase);
}

static inline void history_tick(const struct warp *warp, size_t index) {
    history.time++;
    history.phase = 0;
    history.course = history.course * 31 + index + ((uint64_t)warp->mask << 32);
}

// Forgets all so far. It starts afresh with the next wave. `why` may be NULL if that is the first.
void history_cut(const char *why);
// For a block that starts when no other is live.
void history_begin_wave(uint64_t blocks_before);
void history_before_write(const struct access *access);

// These change global memory, and nothing else of the launch's.
void history_rewind(size_t wave);
void history_return(void);
// Makes what the user has just written in the past hold in the present too.
void history_carry_forward(const struct object *object, uint64_t offset, uint64_t size);
