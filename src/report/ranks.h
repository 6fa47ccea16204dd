// ranks.h: the processes of a parallel job, by number.
#pragma once

#include "base/text.h"
#include "base/vec.h"

enum { MAX_RANKS = 1 << 24 };

typedef VEC(uint32_t) rank_list; // ascending

// Returns false if it was there already.
bool ranks_add(rank_list *ranks, uint32_t rank);
// Appends "rank 3" or "ranks 0-2, 5".
void ranks_describe(const rank_list *ranks, struct text *out);
// The ranks below `count` that are not in the list.
rank_list ranks_missing(const rank_list *ranks, uint32_t count);

// Whether a launcher such as mpirun started this process. `count` is 0 if it does not say.
bool ranks_detect(uint32_t *rank, uint32_t *count);
