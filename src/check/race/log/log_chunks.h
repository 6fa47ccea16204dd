// log_chunks.h: the entries that an object's journal holds, by run of a launch.
// Workers may add pages concurrently; nothing else may overlap with that or with itself.
#pragma once

#include "check/race/shadow/record.h"

// One start or resumption of a launch.
struct run_facts {
    uint64_t number;
    uint32_t first_block, ordered_below;
};

// Entries of one run, by one worker.
struct page {
    struct page *older;
    struct run_facts run;
    uint64_t digest; // summed over a run's pages, tells which accesses it made
    uint32_t used, capacity;
    uint32_t last_whole; // where that entry starts
    _Alignas(8) uint8_t entries[];
};

enum { RUNS_COMPARED = 6 };

struct pages {
    struct page *_Atomic newest;
    _Atomic uint64_t bytes;
    uint32_t oldest_block;
    struct run_digest {
        struct run_facts run;
        uint64_t hash;
    } recent[RUNS_COMPARED]; // newest first
};

// The new page is larger than the one that the worker has filled, if there is one.
struct page *pages_add(struct pages *pages, struct run_facts run, const struct page *full);
// Before a run: drops what the host has waited for.
void pages_prune(struct pages *pages, uint32_t retired_below, uint32_t first_block);
// After a run whose pages have digests: drops an earlier one that it has only repeated.
void pages_forget_repeated(struct pages *pages);
// Moves the entries into the cells. Returns how many bytes of them there were.
uint64_t pages_replay(struct pages *pages, struct cells *cells, uint32_t retired_below);
void pages_clear(struct pages *pages);

uint64_t pages_bytes_in_all(void);
