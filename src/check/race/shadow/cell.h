// cell.h: what is remembered of a word of memory.
#pragma once

#include "check/race/shadow/spill.h"

enum { CELL_SLOTS = 3 };

// 30 bytes for a word of 4. Unused slots are 0.
struct __attribute__((packed)) cell {
    record records[CELL_SLOTS];
    uint16_t sites[CELL_SLOTS];
};

// In a word's first slot: its bytes have been accessed apart, and each has a cell of its own.
#define SPLIT_CELL UINT64_MAX

// A third slot from this up holds the address of a spill instead, with its low bits in the site.
static const record SPILLED = (record)(LAST_BLOCK + 1) << BLOCK_SHIFT;

static inline struct spill *cell_spill(const struct cell *cell) {
    record last = cell->records[CELL_SLOTS - 1];
    return last < SPILLED ? NULL
                          : (struct spill *)((last - SPILLED) << 16 | cell->sites[CELL_SLOTS - 1]);
}

// Goes through a cell's records, with one for all that a warp did at once.
struct cell_walk {
    const struct cell *cell;
    uint64_t word;
    unsigned slot;
    const struct spill *spill;
    record record;
    uint16_t site;
};

static inline bool cell_next(struct cell_walk *walk) {
    if (walk->slot < CELL_SLOTS) {
        walk->record = walk->cell->records[walk->slot];
        walk->site = walk->cell->sites[walk->slot++];
        walk->spill = walk->slot == CELL_SLOTS ? cell_spill(walk->cell) : NULL;
    } else if (!walk->spill || !(walk->spill = walk->spill->older)) {
        return false;
    }
    if (walk->spill) {
        walk->record =
            record_of_lane(walk->spill->first, first_lane(spill_lanes(walk->spill, walk->word)));
        walk->site = walk->spill->site;
    }
    return true;
}

struct cells {
    uint64_t word_count;
    struct cell *words;
    // These are made when first needed.
    struct cell *_Atomic bytes;
    bool *_Atomic has_spills; // for each run of words
    uint8_t
        *_Atomic swapped; // for each byte, whether a compare-and-swap has been asked to change it
};

// Huge pages spare the workers many faults, but waste memory unless most of a table is used.
static inline bool is_likely_covered(uint64_t bytes, uint64_t threads) {
    enum { BYTES_PER_THREAD = 64 };
    return bytes <= threads * BYTES_PER_THREAD;
}

void cells_init(struct cells *cells, uint64_t bytes, bool in_huge_pages);
void cells_deinit(struct cells *cells);
// Returns the cells of a word's four bytes, splitting it if need be.
struct cell *cells_split(struct cells *cells, uint64_t word);

// The cell takes over the reference to the spill, and its third slot must be free.
void cells_attach(struct cells *cells, struct cell *cell, uint64_t word, struct spill *spill);
// Makes a split word whole again if its bytes have the same past.
void cells_rejoin(struct cells *cells, uint64_t word);
// `changes` has the bits of up to 8 bytes.
void cells_note_swap(struct cells *cells, uint64_t offset, uint64_t changes);

static inline const struct cell *cell_of_byte(const struct cells *cells, uint64_t offset) {
    const struct cell *word = &cells->words[offset / 4];
    return word->records[0] == SPLIT_CELL ? &cells->bytes[offset] : word;
}
