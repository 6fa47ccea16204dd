// host_ranges.h: the ranges of its own memory that the program has registered for kernels to use.
// They change only between launches. Private to memory.c, which holds the lock for changes.
#pragma once

#include "base/vec.h"
#include "cpu/memory/memory.h"

typedef VEC(struct object *) object_list;

void host_ranges_add(struct object *object); // which overlaps no other
void host_ranges_remove(struct object *object);
struct object *host_ranges_find(uint64_t address, uint64_t size); // any that overlaps
void host_ranges_list(object_list *list);

// A GPU pins the pages, but we cannot, so the program may unmap them. This finds out, at most once
// between calls of memory_doubt_host_ranges, and from then on the range counts as freed.
void host_ranges_verify(struct object *object);
