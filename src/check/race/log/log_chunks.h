// log_chunks.h: the entries that an object's log holds, by run of a launch.
// Workers may add chunks concurrently; nothing else may overlap with that or with itself.
#pragma once

#include "check/race/shadow/cell.h"

// One start or resumption of a launch.
struct run_facts {
    uint64_t number;
    uint32_t first_block, ordered_below;
    enum thread_group synchronises;
};

// Entries of one run, by one worker.
struct chunk {
    struct chunk *older;
    struct run_facts run;
    uint64_t digest; // summed over a run's chunks, tells which accesses it made
    uint32_t used, capacity;
    uint32_t last_whole; // where that entry starts
    record last_own;     // and its `own`, since the entry may have left the cache
    _Alignas(8) uint8_t entries[];
};

enum { RUNS_COMPARED = 6 };

struct log_chunks {
    struct chunk *_Atomic newest;
    _Atomic uint64_t bytes;
    uint32_t oldest_block;
    struct run_digest {
        struct run_facts run;
        uint64_t hash;
    } recent[RUNS_COMPARED]; // newest first
};

// The new chunk is larger than the one that the worker has filled, if there is one.
struct chunk *log_chunks_add(struct log_chunks *log_chunks, struct run_facts run,
                             const struct chunk *full);
// Before a run: drops what the host has waited for.
void log_chunks_prune(struct log_chunks *log_chunks, uint32_t retired_below, uint32_t first_block);
// After a run whose chunks have digests: drops an earlier one that it has only repeated.
void log_chunks_forget_repeated(struct log_chunks *log_chunks);
// Moves the entries into the cells. Returns how many bytes of them there were.
uint64_t log_chunks_replay(struct log_chunks *log_chunks, struct cells *cells,
                           uint32_t retired_below);
void log_chunks_clear(struct log_chunks *log_chunks);

uint64_t log_chunks_bytes_in_all(void);
