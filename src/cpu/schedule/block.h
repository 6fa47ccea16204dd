// block.h: one block's life on its worker.
#pragma once

#include "cpu/events.h"

enum block_state {
    BLOCK_FINISHED,
    BLOCK_YIELDED, // some lanes had their turn and can go on
    BLOCK_STUCK,   // every lane waits for another
};

// Blocks start a cluster at a time, and `place` counts them in that order. Returns the first.
struct block *cluster_create(struct worker *worker, struct launch *launch, uint64_t place);
void block_index_at(const struct launch *launch, uint64_t place, uint32_t index[3]);
// A turn lasts until every lane has exited, waits or has yielded.
void block_begin_turn(struct block *block);
// Runs each warp that is ready, once. Returns false when the turn is over.
bool block_run_warps(struct block *block);
enum block_state block_end_turn(struct block *block);
void block_destroy(struct block *block);

// Whether it has waited on the clock for so long that the wait is taken to have no timeout.
bool block_is_hopeless(const struct block *block);
// Covers all that decides the block's future, given global memory. If it repeats while global
// memory stands still, the block is going round in circles.
uint64_t block_fingerprint(const struct block *block);
