// definedness.h: which bits of global and shared memory have been written.
//
// A byte for each word says which of its bytes are. Only words that receive part of a bit-field,
// or a copy of something unwritten, need more. Calls on different bytes may run concurrently.
#pragma once

#include "base/spinlock.h"
#include "check/checks.h"
#include "check/uninit/cause.h"

enum { ALL_BYTES = 0xf, HAS_DETAIL = 0x10 };

#define NEVER_WHOLE UINT64_MAX

struct word_detail {
    uint32_t bits;
    cause_id cause;
};

struct definedness {
    uint64_t word_count;
    uint8_t *states;           // each xored with `initial`, so that untouched pages need no memory
    uint8_t initial;           // a state: the bytes that are written, and HAS_DETAIL
    atomic_bool may_keep_gaps; // a kernel that is meant to leave some has been given it
    struct spinlock lock;
    struct word_detail *details;
    // Words below this are written. NEVER_WHOLE once any has been given unwritten bits.
    _Atomic uint64_t first_gap;
};

struct definedness *definedness_create(uint64_t bytes, bool is_written);
void definedness_destroy(struct definedness *definedness);

static inline bool definedness_is_written(const struct definedness *d, uint64_t word) {
    return (d->states[word] ^ d->initial) == ALL_BYTES;
}

static inline void definedness_mark_written(struct definedness *d, uint64_t word) {
    d->states[word] = ALL_BYTES ^ d->initial;
}

// The first word from `word` on that is not wholly written, or else `end`.
uint64_t definedness_next_gap(const struct definedness *definedness, uint64_t word, uint64_t end);

struct taint definedness_get(struct definedness *definedness, uint64_t word);
// Replaces the bytes of a word that `bits` covers.
void definedness_set(struct definedness *definedness, uint64_t word, uint32_t bits,
                     struct taint taint);

// A global object without a record is wholly written.
void definedness_begin_unwritten(struct object *object);
// Gives an object a record, so that it can take unwritten bytes. Memory that the host can write
// unseen gets none; only pinned and managed memory start with one; see host_writes.h.
struct definedness *definedness_require(struct object *object);
void definedness_drop(struct object *object);
void definedness_transfer(struct span to, const struct span *from);

// The bits of `size` bytes, at most 4, that start at `offset` and lie within one word.
static inline uint32_t bits_in_word(uint64_t offset, uint64_t size) {
    return (uint32_t)(((UINT64_C(1) << 8 * size) - 1) << 8 * (offset % 4));
}
