// vec.h: growing arrays of any type. A zeroed one is empty; pushing may move the items.
#pragma once

#include "base/alloc.h"

#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

// The value must not itself push to this array.
#define vec_push(vec, ...)                                                                \
    ((vec)->items =                                                                       \
         vec_reserve((vec)->items, (vec)->count, &(vec)->capacity, sizeof *(vec)->items), \
     (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)
#define vec_last(vec) (&(vec)->items[(vec)->count - 1])
#define vec_pop(vec) ((vec)->items[--(vec)->count])
#define vec_deinit(vec) (free((vec)->items), (void)memset(vec, 0, sizeof *(vec)))
#define vec_sort(vec, compare) \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

// Walks anything with `items` and `count`; `item` points at each in turn.
#define EACH(item, vec)                                  \
    for (__typeof__(*(vec)->items) *item = (vec)->items; \
         (vec)->count && item < (vec)->items + (vec)->count; item++)

static inline void *vec_reserve(void *items, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 8;
    return xrealloc(items, *capacity * item_size);
}
