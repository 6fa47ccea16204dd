// layout.h: which threads touched which bytes of the object that a finding is about.
//
// The threads are divided into a few bands, and each band has the least range that holds all of its
// faulty accesses. So the result does not depend on the order in which they came.
#pragma once

#include "base/alloc.h"

enum span_kind { SPAN_READ, SPAN_WRITE, SPAN_UNWRITTEN, SPAN_KIND_COUNT };
enum { LAYOUT_BANDS = 8 };

extern const char *const span_kind_names[SPAN_KIND_COUNT];

struct layout_span {
    int64_t start, end; // from the object's start; equal if the span is not in use
    uint64_t first_thread, last_thread;
};

// A zeroed one is none.
struct layout {
    uint64_t object_size;
    uint32_t element_size;  // of one access
    uint32_t block_threads; // 0 if the launch is not known
    uint64_t threads;       // in the grid, or in a block if each has its own copy of the object
    bool is_per_block;
    bool is_whole; // rather than the first access, or the first few unwritten parts
    struct layout_span spans[SPAN_KIND_COUNT][LAYOUT_BANDS];
};

static inline bool span_is_used(const struct layout_span *span) {
    return span->start != span->end;
}

// Whether the two could be of the same object in the same launch.
bool layouts_agree(const struct layout *a, const struct layout *b);
// Unwritten parts have no threads, and are listed one by one.
void layout_add(struct layout *layout, enum span_kind kind, struct layout_span span);
void layout_join(struct layout *layout, const struct layout *other);
// The least span that holds all reads and writes.
struct layout_span layout_extent(const struct layout *layout);
