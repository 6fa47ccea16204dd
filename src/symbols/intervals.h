// intervals.h: finds the innermost of many nested address ranges. A zeroed one is empty.
#pragma once

#include "base/vec.h"

struct interval {
    uint64_t low, high;
    void *value;
    size_t order; // of equal ranges, the last one added is the innermost
    const struct interval *outer;
};
typedef VEC(struct interval) intervals;

void intervals_add(intervals *all, uint64_t low, uint64_t high, void *value);
// Call it once, after the last has been added.
void intervals_seal(intervals *all);
void *intervals_find(const intervals *all, uint64_t address); // NULL if none holds it
