// stall.h: tells when a launch's blocks are only waiting, and proves when they spin for good.
#pragma once

#include "cpu/machine.h"

// Shared by the workers of one launch.
struct stall_board {
    pthread_mutex_t lock;
    _Atomic uint64_t progress; // grows whenever global memory may have changed or a block ended
    uint64_t stalled_at;       // the progress at which `stalled` workers found themselves circling
    unsigned workers, stalled;
    bool may_doze;         // a wait with a timeout counts as a stall too...
    atomic_bool has_dozed; // ...and one did
};

// One worker's search for a cycle in its own blocks' states, by Brent's method.
struct stall_watch {
    uint64_t progress, passes, remembered, first_clock;
    bool has_stalled;
};

// What a worker's blocks polled in their latest turns.
struct polls {
    bool any;
    uint64_t host, device; // a word that the host can write, and one that it cannot; or 0
};

// Follows one word that blocks keep polling while they do other work.
struct poll_timer {
    uint64_t address, value, passes, misses, since;
};

// The words that parked blocks polled, as they were then.
struct polled_word {
    uint64_t address, value;
};
typedef VEC(struct polled_word) polled_words;

void stall_remember_polls(struct block *const *blocks, size_t count, polled_words *words);
bool stall_polls_have_changed(const polled_words *words);

struct polls stall_polls(struct block *const *blocks, size_t count);
// Call after each pass. True once the word has stayed the same for so much processor time, or if
// `is_nominal` for about as many passes as that would allow.
bool poll_timer_outlasts(struct poll_timer *poll_timer, uint64_t address, uint64_t milliseconds,
                         bool is_nominal);

void stall_join(struct stall_board *board);
void stall_leave(struct stall_board *board);
void stall_note_progress(struct stall_board *board);

// Call after a pass over the worker's blocks that made no progress. True means that every worker is
// stalled.
bool stall_check(struct stall_board *board, struct stall_watch *watch, struct block *const *blocks,
                 size_t count, struct polls polls);
