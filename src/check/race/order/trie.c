#include "check/race/order/trie.h"

#include "base/map.h"

// A block's keys are its warps, the whole of it, and its warps' tickets, 32 to a leaf. No block has
// the number 0, whose keys are the labels of nested clocks.
enum {
    WHOLE_BLOCK = 32,
    FIRST_TICKET = 1 << 23,
    TICKET_LEAVES = 1 << 18,
    KEYS_PER_BLOCK = 1 << 24
};

static size_t time_count(uint64_t key) {
    return key % KEYS_PER_BLOCK == WHOLE_BLOCK ? 1 : WARP_SIZE;
}

static struct clock *leaf_create(uint64_t key, const uint32_t *times) {
    size_t size = time_count(key) * sizeof *times;
    struct clock *leaf = xrealloc(NULL, sizeof *leaf + size);
    *leaf = (struct clock){1, key, 0, hash_bytes(key, times, size)};
    memcpy(leaf->times, times, size);
    return leaf;
}

struct clock *clock_for_block(uint32_t block, uint32_t time) {
    return time ? leaf_create((uint64_t)block * KEYS_PER_BLOCK + WHOLE_BLOCK, &time) : NULL;
}

struct clock *clock_for_warp(uint32_t block, uint32_t warp, const uint32_t times[WARP_SIZE]) {
    return leaf_create((uint64_t)block * KEYS_PER_BLOCK + warp, times);
}

static uint64_t ticket_key(uint32_t block, uint32_t warp, uint32_t ticket) {
    return (uint64_t)block * KEYS_PER_BLOCK + FIRST_TICKET + (uint64_t)warp * TICKET_LEAVES +
           ticket / WARP_SIZE;
}

struct clock *clock_for_ticket(uint32_t block, uint32_t warp, uint32_t ticket, uint32_t lanes) {
    uint32_t masks[WARP_SIZE] = {0};
    masks[ticket % WARP_SIZE] = lanes;
    return leaf_create(ticket_key(block, warp, ticket), masks);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow reference counts.
void trie_release(struct clock *clock) {
    if (!clock || --clock->references)
        return;
    trie_release(clock->children[0]);
    trie_release(clock->children[1]);
    free(clock);
}

static uint64_t above(uint64_t key, uint64_t bit) {
    return key & -(bit << 1);
}

static bool could_hold(const struct clock *branch, uint64_t key) {
    return above(key, branch->bit) == branch->key;
}

// Takes over the references to the children.
static struct clock *branch_create(uint64_t key, uint64_t bit, struct clock *low,
                                   struct clock *high) {
    struct clock *branch = xrealloc(NULL, sizeof *branch);
    uint64_t parts[] = {low->hash, high->hash};
    *branch =
        (struct clock){1, above(key, bit), bit, hash_bytes(0, parts, sizeof parts), {low, high}};
    return branch;
}

// Takes over the reference to the inner clock.
static struct clock *nest(uint64_t label, struct clock *inner) {
    struct clock *leaf = xrealloc(NULL, sizeof *leaf);
    *leaf =
        (struct clock){1, label, 0, hash_bytes(label, &inner->hash, sizeof inner->hash), {inner}};
    return leaf;
}

static struct clock *without_labels(struct clock *clock) {
    if (!clock || clock->key >= KEYS_PER_BLOCK)
        return clock_retain(clock);
    if (clock->bit < KEYS_PER_BLOCK)
        return NULL;
    struct clock *low = without_labels(clock->children[0]),
                 *high = clock_retain(clock->children[1]);
    return low ? branch_create(clock->key, clock->bit, low, high) : high;
}

struct clock *trie_nested(unsigned label, struct clock *inner) {
    inner = without_labels(inner);
    return inner ? nest(label, inner) : NULL;
}

static struct clock *join_leaves(struct clock *a, struct clock *b, int64_t *budget) {
    if (a->key < KEYS_PER_BLOCK)
        return nest(a->key, trie_join(a->children[0], b->children[0], budget));
    uint32_t times[WARP_SIZE];
    bool a_is_ahead = false, b_is_ahead = false;
    for (size_t i = 0; i < time_count(a->key); i++) {
        times[i] =
            a->key & FIRST_TICKET ? a->times[i] | b->times[i] : MAX(a->times[i], b->times[i]);
        a_is_ahead |= times[i] != b->times[i];
        b_is_ahead |= times[i] != a->times[i];
    }
    return !b_is_ahead   ? clock_retain(a)
           : !a_is_ahead ? clock_retain(b)
                         : leaf_create(a->key, times);
}

static bool has_parts(const struct clock *clock, struct clock *const parts[2]) {
    return clock->bit && clock->children[0]->hash == parts[0]->hash &&
           clock->children[1]->hash == parts[1]->hash;
}

struct clock *trie_join(struct clock *a, struct clock *b, int64_t *budget) {
    if (!a || !b || a->hash == b->hash || --*budget < 0)
        return clock_retain(a ?: b);
    if (a->bit < b->bit)
        return trie_join(b, a, budget);
    if (!a->bit && a->key == b->key)
        return join_leaves(a, b, budget);
    if (!a->bit || !could_hold(a, b->key)) {
        uint64_t bit = UINT64_C(1) << (63 - __builtin_clzll(a->key ^ b->key));
        return branch_create(a->key, bit, clock_retain(a->key & bit ? b : a),
                             clock_retain(a->key & bit ? a : b));
    }
    struct clock *children[2];
    for (size_t side = 0; side < 2; side++)
        children[side] = trie_join(a->children[side],
                                   a->bit == b->bit              ? b->children[side]
                                   : !!(b->key & a->bit) == side ? b
                                                                 : NULL,
                                   budget);
    struct clock *same = has_parts(a, children) ? a : has_parts(b, children) ? b : NULL;
    if (!same)
        return branch_create(a->key, a->bit, children[0], children[1]);
    trie_release(children[0]);
    trie_release(children[1]);
    return clock_retain(same);
}

// NOLINTEND(clang-analyzer-unix.Malloc)

struct clock *trie_upper_part(struct clock *clock, uint32_t first) {
    uint64_t bit = (uint64_t)first * KEYS_PER_BLOCK;
    if (clock && clock->bit == bit)
        return clock->children[1];
    return clock && (clock->key & bit) ? clock : NULL;
}

static const struct clock *leaf_at(const struct clock *clock, uint64_t key) {
    while (clock && clock->bit)
        clock = clock->children[(key & clock->bit) != 0];
    return clock && clock->key == key ? clock : NULL;
}

static const uint32_t *times_at(const struct clock *clock, uint64_t key) {
    const struct clock *leaf = leaf_at(clock, key);
    return leaf ? leaf->times : NULL;
}

struct clock *trie_inner(const struct clock *clock, unsigned label) {
    const struct clock *leaf = leaf_at(clock, label);
    return leaf ? leaf->children[0] : NULL;
}

bool trie_covers_lanes(const struct clock *clock, uint32_t block, uint32_t warp, uint32_t lanes,
                       uint32_t time) {
    uint64_t first_key = (uint64_t)block * KEYS_PER_BLOCK;
    const uint32_t *times = times_at(clock, first_key + WHOLE_BLOCK);
    if (times && time < *times)
        return true;
    times = times_at(clock, first_key + warp);
    EACH_BIT(lane, lanes)
        if (!times || time >= times[lane])
            return false;
    return true;
}

bool trie_has_ticket(const struct clock *clock, uint32_t block, uint32_t warp, uint32_t lanes,
                     uint32_t ticket) {
    const uint32_t *masks = times_at(clock, ticket_key(block, warp, ticket));
    return masks && !(lanes & ~masks[ticket % WARP_SIZE]);
}
