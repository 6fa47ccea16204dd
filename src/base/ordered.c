#include "base/ordered.h"

#include "base/alloc.h"

#include <search.h>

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

// A search that never matches passes both on its way down.
struct neighbours ordered_around(const struct ordered *set, uint64_t address) {
    struct search search = {address};
    tfind(&search, &set->root, note_neighbour);
    return search.found;
}

void ordered_add(struct ordered *set, void *record) {
    if (!tsearch(record, &set->root, compare_records))
        alloc_fail(sizeof record);
}

void ordered_remove(struct ordered *set, const void *record) {
    tdelete(record, &set->root, compare_records);
}
