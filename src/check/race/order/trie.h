// trie.h: the nodes of clocks, and the plain form of one. For clock.c.
#pragma once

#include "check/race/order/clock.h"

#include <stdatomic.h>

// A plain clock is a Patricia trie. A branch holds the keys that agree with `key` above `bit`.
struct clock {
    _Atomic uint64_t references;
    uint64_t key;
    uint64_t bit; // 0 in a leaf
    // Threads that learn the same by different ways build equal parts, which a join must not walk.
    uint64_t hash;
    struct clock *children[2];
    uint32_t times[]; // of a leaf: for a whole block, for each lane of a warp, or lanes by ticket
};

static inline struct clock *clock_retain(struct clock *clock) {
    if (clock)
        atomic_fetch_add_explicit(&clock->references, 1, memory_order_relaxed);
    return clock;
}

void trie_release(struct clock *trie);
// Returns a new reference, to one of the two whenever it covers the other. Each step is taken from
// `*budget`, and if that falls below zero, the result means nothing.
struct clock *trie_join(struct clock *a, struct clock *b, int64_t *budget);
struct clock *trie_nested(unsigned label, struct clock *inner); // a new reference
// These stay the trie's.
struct clock *trie_inner(const struct clock *trie, unsigned label);
struct clock *trie_upper_part(struct clock *trie, uint32_t first);

bool trie_covers_lanes(const struct clock *trie, uint32_t block, uint32_t warp, uint32_t lanes,
                       uint32_t time);
bool trie_has_ticket(const struct clock *trie, uint32_t block, uint32_t warp, uint32_t lanes,
                     uint32_t ticket);
