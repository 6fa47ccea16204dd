// record.h: what is remembered of an access, and of a word of memory.
#pragma once

#include "cpu/events.h"

enum access_kind {
    KIND_READ,
    KIND_ATOMIC_READ,
    KIND_BLOCK_ATOMIC_READ,
    KIND_ATOMIC_WRITE,
    KIND_BLOCK_ATOMIC_WRITE,
    KIND_VOLATILE_WRITE, // in shared memory: atomic to those who poll, plain to other writers
    KIND_WRITE,
    KIND_IN_FLIGHT, // an asynchronous write that nobody has waited for; it precedes nothing
    KIND_COUNT,
};

// Blocks are numbered from 1 across launches. A warp's time moves on when it synchronises.
enum { KIND_BITS = 3, THREAD_BITS = 10, TIME_BITS = 23, BLOCK_BITS = 28 };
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

// 0 for accesses of one warp, 1 for those of one block, and 2 for the rest.
static inline unsigned distance(record a, record b) {
    return (a ^ b) >> BLOCK_SHIFT ? 2 : record_thread(a ^ b) >= WARP_SIZE;
}

static inline bool kind_writes(enum access_kind kind) {
    return kind >= KIND_ATOMIC_WRITE;
}

static inline bool kind_is_strong(enum access_kind kind) {
    return kind != KIND_READ && kind < KIND_WRITE;
}

static inline bool kind_is_block_scoped(enum access_kind kind) {
    return kind == KIND_BLOCK_ATOMIC_READ || kind == KIND_BLOCK_ATOMIC_WRITE;
}

static inline bool kinds_conflict(enum access_kind a, enum access_kind b, bool in_same_block) {
    if (!kind_writes(a) && !kind_writes(b))
        return false;
    if (!kind_is_strong(a) || !kind_is_strong(b) || (a == KIND_VOLATILE_WRITE && a == b))
        return true;
    return !in_same_block && (kind_is_block_scoped(a) || kind_is_block_scoped(b));
}

enum { CELL_SLOTS = 3 };

// 30 bytes for a word of 4. Unused slots are 0.
struct __attribute__((packed)) cell {
    record records[CELL_SLOTS];
    uint16_t sites[CELL_SLOTS];
};

// In a word's first slot: its bytes have been accessed apart, and each has a cell of its own.
#define SPLIT_CELL UINT64_MAX

struct cells {
    uint64_t word_count;
    struct cell *words;
    // These are made when first needed.
    struct cell *_Atomic bytes;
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

// `changes` has the bits of up to 8 bytes.
void cells_note_swap(struct cells *cells, uint64_t offset, uint64_t changes);

static inline const struct cell *cell_of_byte(const struct cells *cells, uint64_t offset) {
    const struct cell *word = &cells->words[offset / 4];
    return word->records[0] == SPLIT_CELL ? &cells->bytes[offset] : word;
}
