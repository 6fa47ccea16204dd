// ordered.h: a set of records in order of address. Each starts with its address, as a uint64_t, and
// no two have the same. A zeroed set is empty. It owns no records, and is not thread-safe.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
};

static inline bool ranges_overlap(struct range a, struct range b) {
    return a.start < b.end && b.start < a.end;
}

struct ordered {
    void *root;
    uint64_t changes;
};

// The last record that starts at or below an address, and the next. Either may be NULL.
struct neighbours {
    void *below, *above;
};

struct neighbours ordered_around(const struct ordered *set, uint64_t address);
void ordered_add(struct ordered *set, void *record);
void ordered_remove(struct ordered *set, const void *record);
