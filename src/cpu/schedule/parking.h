// parking.h: what the engine keeps of a launch between one run and the next.
#pragma once

#include "cpu/schedule/stall.h"

struct parking {
    uint64_t next_block; // the first that has not started
    VEC(struct block *) blocks;
    polled_words polled;
    uint32_t thread_index[3][MAX_BLOCK_THREADS];
};

void parking_keep(struct launch *launch, struct block *const *blocks, size_t count,
                  uint64_t next_block);
void parking_drop(struct launch *launch);
