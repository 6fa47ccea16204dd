// moment.h: for each stream, the serial number of the latest work that is known to be complete.
//
// Moments share the pages that they agree on, so an event costs little however many streams there
// are. A zeroed one is empty. Callers hold the API lock.
#pragma once

#include "base/vec.h"

struct moment {
    VEC(struct moment_page *) pages;
    // If not 0, it is just this work of that stream and what precedes it.
    uint64_t last_serial;
    uint32_t last_stream;
};

uint64_t moment_serial(const struct moment *moment, size_t stream);
// Makes a place for a stream, after which setting it does not move the list of pages.
void moment_reserve(struct moment *moment, size_t stream);
void moment_set(struct moment *moment, size_t stream, uint64_t serial);
void moment_copy(struct moment *moment, const struct moment *other);
void moment_join(struct moment *moment, const struct moment *other);
bool moment_equals(const struct moment *moment, const struct moment *other);
void moment_clear(struct moment *moment);

static inline bool moment_is_empty(const struct moment *moment) {
    return !moment->pages.count;
}
