// stall.h: proves that the blocks on every worker are spinning for good.
#pragma once

#include "cpu/machine.h"

// Shared by the workers of one launch.
struct stall_board {
    pthread_mutex_t lock;
    _Atomic uint64_t progress; // grows whenever global memory may have changed or a block ended
    uint64_t stalled_at;       // the progress at which `stalled` workers found themselves circling
    unsigned workers, stalled;
};

// One worker's search for a cycle in its own blocks' states, by Brent's method.
struct stall_watch {
    uint64_t progress, passes, remembered;
    bool has_stalled;
};

void stall_join(struct stall_board *board);
void stall_leave(struct stall_board *board);
void stall_note_progress(struct stall_board *board);

// Call after a pass over the worker's blocks that made no progress. True means deadlock.
bool stall_check(struct stall_board *board, struct stall_watch *watch, struct block *const *blocks,
                 size_t count);
