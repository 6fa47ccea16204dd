// read_filter.h: thins out the reads, or tallies, of memory that many blocks use over and over.
//
// In a kernel that cannot order its blocks, any write of an element races with one of two blocks'
// reads of it, so further reads add nothing. Workers may use it concurrently; a lost update only
// thins less.
#pragma once

#include "cpu/events.h"

struct read_filter {
    uint64_t count;
    uint8_t size; // of the elements; accesses of other sizes are not thinned
    uint8_t marks[];
};

struct read_filter *read_filter_create(uint64_t bytes, uint8_t size);
void read_filter_destroy(struct read_filter *read_filter);
// The lanes of a block's access that must still be noted, and that now count as noted.
uint32_t read_filter_wanted(struct read_filter *read_filter, const struct access *access,
                            uint32_t block);
