#include "base/ordered.h"

#include "base/alloc.h"
#include "base/map.h"

#include <search.h>

enum { ANSWERS_KEPT = 32 };

struct search {
    uint64_t address;
    struct neighbours found;
};

static int compare_records(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int note_neighbour(const void *key, const void *record) {
    struct search *search = (struct search *)key;
    bool is_below = *(const uint64_t *)record <= search->address;
    *(is_below ? &search->found.below : &search->found.above) = (void *)record;
    return is_below ? 1 : -1;
}

// One launch or allocation asks about the same few addresses many times over.
static _Thread_local struct answer {
    const struct ordered *set;
    uint64_t changes;
    struct search search;
} answers[ANSWERS_KEPT];

// A search that never matches passes both on its way down.
struct neighbours ordered_around(const struct ordered *set, uint64_t address) {
    struct answer *answer = &answers[hash_word((uintptr_t)set, address) % ANSWERS_KEPT];
    if (answer->set != set || answer->changes != set->changes ||
        answer->search.address != address) {
        *answer = (struct answer){set, set->changes, {address}};
        tfind(&answer->search, &set->root, note_neighbour);
    }
    return answer->search.found;
}

void ordered_add(struct ordered *set, void *record) {
    set->changes++;
    if (!tsearch(record, &set->root, compare_records))
        alloc_fail(sizeof record);
}

void ordered_remove(struct ordered *set, const void *record) {
    set->changes++;
    tdelete(record, &set->root, compare_records);
}
