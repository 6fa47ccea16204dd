// ordered.h: a set of records in order of address. Each starts with its address, as a uint64_t, and
// no two have the same. A zeroed set is empty. It owns no records, and is not thread-safe.
#pragma once

#include "base/vec.h"

struct range {
    uint64_t start, end;
};

static inline bool ranges_overlap(struct range a, struct range b) {
    return a.start < b.end && b.start < a.end;
}

struct ordered_part {
    uint64_t first_key;
    struct ordered_chunk *chunk;
};

struct ordered {
    VEC(struct ordered_part) parts;
};

static inline bool ordered_is_empty(const struct ordered *set) {
    return !set->parts.count;
}

// The last record that starts at or below an address, and the next. Either may be NULL.
struct neighbours {
    void *below, *above;
};

struct neighbours ordered_around(const struct ordered *set, uint64_t address);
void ordered_add(struct ordered *set, void *record);
void ordered_remove(struct ordered *set, const void *record);
