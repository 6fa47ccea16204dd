// schedule.h: shares a launch's blocks among the workers.
//
// A worker runs one block to its end before starting the next. Only when its blocks are waiting
// does it start more, up to what a GPU would hold at once, since they may be waiting for those.
// When that does not help either, the launch is parked with its blocks as they are.
#pragma once

#include "cpu/schedule/parking.h"

// One run of a launch.
struct schedule {
    struct launch *launch;
    _Alignas(64) _Atomic uint64_t next_block;
    _Atomic uint64_t extra_blocks; // live beyond one per worker
    _Alignas(64) struct stall_board board;
    // Read-held while running blocks, so that freed heap memory goes only when nobody is using it.
    pthread_rwlock_t running;
    atomic_bool has_waiters, has_pollers;
    atomic_bool is_parking, has_progressed, has_stalled, polls_host, polls_global, polls_shared;
    _Atomic size_t next_resumed;
    pthread_mutex_t parked_lock;
    VEC(struct block *) parked;
};

// Returns when the blocks have ended, or are in `parked` or still to resume.
void schedule_run(struct schedule *schedule);
bool schedule_has_blocks_to_resume(const struct schedule *schedule);
// For a running block: gives the index of a cluster that will now never start, if one is left.
bool schedule_cancel_cluster(const struct block *asking, uint32_t index[3]);
