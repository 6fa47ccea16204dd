// byte_set.h: some of the bytes of a page. Where one is optional, NULL is the empty set.
#pragma once

#include <string.h>

#include "base/alloc.h"

enum { SET_WORDS = PAGE_BYTES / 64 };

struct byte_set {
    uint64_t words[SET_WORDS];
};

// The part of [start, end) that one word stands for. They must overlap.
static inline uint64_t byte_set_mask(size_t word, size_t start, size_t end) {
    uint64_t from = UINT64_MAX << (start > 64 * word ? start % 64 : 0);
    return end < 64 * (word + 1) ? from & ~(UINT64_MAX << end % 64) : from;
}

// Calls may run concurrently.
static inline void byte_set_add(struct byte_set *set, size_t start, size_t end) {
    for (size_t word = start / 64; 64 * word < end; word++) {
        uint64_t mask = byte_set_mask(word, start, end);
        if (mask & ~__atomic_load_n(&set->words[word], __ATOMIC_RELAXED))
            __atomic_fetch_or(&set->words[word], mask, __ATOMIC_RELAXED);
    }
}

static inline void byte_set_init(struct byte_set *set, size_t start, size_t end) {
    for (size_t word = 0; word < SET_WORDS; word++)
        set->words[word] =
            word >= start / 64 && 64 * word < end ? byte_set_mask(word, start, end) : 0;
}

// The first member in [start, end), or else `end`.
static inline size_t byte_set_find(const struct byte_set *set, size_t start, size_t end) {
    for (size_t word = start / 64; set && 64 * word < end; word++) {
        uint64_t found = set->words[word] & byte_set_mask(word, start, end);
        if (found)
            return 64 * word + (size_t)__builtin_ctzll(found);
    }
    return end;
}

static inline bool byte_set_is_empty(const struct byte_set *set) {
    static const struct byte_set EMPTY;
    return !set || !memcmp(set, &EMPTY, sizeof EMPTY);
}

// Whether it has every byte below `end`.
static inline bool byte_set_covers(const struct byte_set *set, size_t end) {
    size_t word = 0;
    if (!set)
        return !end;
    while (word < end / 64 && set->words[word] == UINT64_MAX)
        word++;
    return word == end / 64 && (!(end % 64) || !(byte_set_mask(word, 0, end) & ~set->words[word]));
}

static inline bool byte_set_includes(const struct byte_set *set, const struct byte_set *part) {
    uint64_t lacking = 0;
    for (size_t word = 0; part && word < SET_WORDS; word++)
        lacking |= part->words[word] & ~set->words[word];
    return !lacking;
}

static inline void byte_set_join(struct byte_set *set, const struct byte_set *other) {
    for (size_t word = 0; other && word < SET_WORDS; word++)
        set->words[word] |= other->words[word];
}

static inline void byte_set_remove(struct byte_set *set, const struct byte_set *other) {
    for (size_t word = 0; set && other && word < SET_WORDS; word++)
        set->words[word] &= ~other->words[word];
}
