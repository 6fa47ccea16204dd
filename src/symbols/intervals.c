#include "symbols/intervals.h"

void intervals_add(intervals *all, uint64_t low, uint64_t high, void *value) {
    size_t order = all->count;
    // Code that the linker discarded is described as if it were at address 0.
    if (low && low < high)
        vec_push(all, (struct interval){low, high, value, order});
}

static int compare_intervals(const void *left, const void *right) {
    const struct interval *a = left, *b = right;
    return COMPARE(a->low, b->low) ?: COMPARE(b->high, a->high) ?: COMPARE(a->order, b->order);
}

static const struct interval *holder(const struct interval *interval, uint64_t address) {
    while (interval && interval->high <= address)
        interval = interval->outer;
    return interval;
}

void intervals_seal(intervals *all) {
    vec_sort(all, compare_intervals);
    for (size_t i = 1; i < all->count; i++)
        all->items[i].outer = holder(&all->items[i - 1], all->items[i].low);
}

void *intervals_find(const intervals *all, uint64_t address) {
    size_t after = 0;
    for (size_t end = all->count; after < end;) {
        size_t middle = (after + end) / 2;
        if (all->items[middle].low <= address)
            after = middle + 1;
        else
            end = middle;
    }
    const struct interval *found = after ? holder(&all->items[after - 1], address) : NULL;
    return found ? found->value : NULL;
}
