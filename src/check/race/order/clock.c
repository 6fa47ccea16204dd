// Threads that synchronise at random, as through a table of locks, each come to know of many others
// in their own way, and any join of two such clocks is as large as they are. So a join that proves
// costly is put off: its node only points at the two. What a thread must know is nearly always a
// step or two away. Only an answer that is not found there makes the nodes merge.
#include "check/race/order/clock.h"

#include "base/map.h"
#include "base/spinlock.h"
#include "check/race/order/trie.h"

enum { JOIN_STEPS = 96, NEAREST_NODES = 4, NEAR_NODES = 64, MOST_DEFERRED = 1 << 22 };

// In place of a branch's bit. The `key` of the first is its second child's hash, and that of the
// other is the first block of the part.
#define DEFERRED_JOIN UINT64_MAX
#define DEFERRED_PART (UINT64_MAX - 1)

struct deferred {
    struct clock *_Atomic merged;
    atomic_bool is_merged; // and then it has no children
};

static struct spinlock lock; // for the children of deferred nodes
static _Atomic size_t deferred_count;

static bool is_deferred(const struct clock *clock) {
    return clock && clock->bit >= DEFERRED_PART;
}

static struct deferred *state_of(const struct clock *clock) {
    return (struct deferred *)clock->times;
}

// A trie, unless it has yet to be merged.
static struct clock *resolved(const struct clock *clock) {
    return is_deferred(clock) && state_of(clock)->is_merged ? state_of(clock)->merged
                                                            : (struct clock *)clock;
}

static struct clock *defer(uint64_t how, uint64_t key, struct clock *older, struct clock *newer) {
    struct clock *clock = xmalloc(sizeof *clock + sizeof(struct deferred));
    *clock = (struct clock){1,
                            key,
                            how,
                            hash_word(hash_word(how, older->hash), key),
                            {clock_retain(older), clock_retain(newer)}};
    *state_of(clock) = (struct deferred){.is_merged = false};
    deferred_count++;
    return clock;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow reference counts.
// Deferred nodes make chains that are too long for recursion.
static void release(struct clock *clock) {
    VEC(struct clock *) left = {0};
    for (; clock; clock = left.count ? vec_pop(&left) : NULL) {
        if (!is_deferred(clock)) {
            trie_release(clock);
        } else if (!--clock->references) {
            for (size_t side = 0; side < 2; side++)
                if (clock->children[side])
                    vec_push(&left, clock->children[side]);
            trie_release(state_of(clock)->merged);
            deferred_count--;
            free(clock);
        }
    }
    vec_deinit(&left);
}

static void merge_node(struct clock *clock) {
    struct clock *older = clock->children[0], *newer = clock->children[1];
    state_of(clock)->merged =
        clock->bit == DEFERRED_PART
            ? clock_retain(trie_upper_part(resolved(older), (uint32_t)clock->key))
            : trie_join(resolved(older), resolved(newer), &(int64_t){INT64_MAX});
    state_of(clock)->is_merged = true;
    clock->children[0] = clock->children[1] = NULL;
    release(older);
    release(newer);
}

// The trie stays the clock's.
static struct clock *merged(const struct clock *root) {
    if (!is_deferred(resolved(root)))
        return resolved(root);
    VEC(struct clock *) path = {0};
    spinlock_take(&lock);
    if (is_deferred(resolved(root)))
        vec_push(&path, (struct clock *)root);
    while (path.count) {
        struct clock **children = (*vec_last(&path))->children,
                     *next = children[!is_deferred(resolved(children[0]))];
        if (is_deferred(resolved(next)))
            vec_push(&path, next);
        else
            merge_node(vec_pop(&path));
    }
    spinlock_release(&lock);
    vec_deinit(&path);
    return resolved(root);
}

static struct clock *joined(struct clock *a, struct clock *b) {
    if (!a || !b || a->hash == b->hash || (a->bit == DEFERRED_JOIN && a->key == b->hash))
        return clock_retain(a ?: b);
    if (deferred_count > MOST_DEFERRED)
        return trie_join(merged(a), merged(b), &(int64_t){INT64_MAX});
    if (!is_deferred(a) && !is_deferred(b)) {
        int64_t budget = JOIN_STEPS;
        struct clock *trie = trie_join(a, b, &budget);
        if (budget >= 0)
            return trie;
        trie_release(trie);
    }
    return defer(DEFERRED_JOIN, b->hash, a, b);
}

void clock_join(struct clock **into, struct clock *other) {
    if (!other || other == *into || (*into && other->hash == (*into)->hash))
        return;
    struct clock *old = *into;
    *into = joined(resolved(old), resolved(other));
    release(old);
}

void clock_absorb(struct clock **into, struct clock *other) {
    clock_join(into, other);
    release(other);
}

void clock_clear(struct clock **clock) {
    if (*clock)
        release(*clock);
    *clock = NULL;
}
// NOLINTEND(clang-analyzer-unix.Malloc)

struct clock *clock_nested(unsigned label, struct clock *inner) {
    return trie_nested(label, merged(inner));
}

struct clock *clock_inner(const struct clock *clock, unsigned label) {
    return trie_inner(merged(clock), label);
}

struct clock *clock_upper_part(struct clock *clock, uint32_t first) {
    clock = resolved(clock);
    return is_deferred(clock) ? defer(DEFERRED_PART, first, clock, NULL)
                              : clock_retain(trie_upper_part(clock, first));
}

static bool trie_covers(const struct clock *trie, struct clock_point at) {
    return (at.is_ticket ? trie_has_ticket : trie_covers_lanes)(trie, at.block, at.warp, at.lanes,
                                                                at.time);
}

// Breadth first, and what was joined last before the rest.
static bool has_near(const struct clock *root, struct clock_point at, size_t most) {
    const struct clock *queue[NEAR_NODES] = {root};
    for (size_t next = 0, count = 1; next < count; next++) {
        const struct clock *clock = resolved(queue[next]);
        if (!is_deferred(clock) && trie_covers(clock, at))
            return true;
        if (!is_deferred(clock) || (clock->bit == DEFERRED_PART && at.block < clock->key))
            continue;
        for (size_t side = 2; side-- && count < most;)
            if (clock->children[side])
                queue[count++] = clock->children[side];
    }
    return false;
}

bool clock_covers(const struct clock *clock, struct clock_point at, enum effort effort) {
    clock = effort == EFFORT_FULL ? merged(clock) : resolved(clock);
    if (!is_deferred(clock))
        return trie_covers(clock, at);
    spinlock_take(&lock);
    bool is_found = has_near(clock, at, effort == EFFORT_LEAST ? NEAREST_NODES : NEAR_NODES);
    spinlock_release(&lock);
    return is_found;
}
