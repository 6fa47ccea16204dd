// cursor.h: bounds-checked reading of little-endian data.
// A read past the end gives zero and sets `overrun`, so callers check once after a run of reads.
#pragma once

#include "base/alloc.h"

struct cursor {
    const uint8_t *data;
    size_t size, offset;
    bool overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size) {
    return (struct cursor){.data = data, .size = size};
}

static inline size_t cursor_left(const struct cursor *cursor) {
    return cursor->overrun ? 0 : cursor->size - cursor->offset;
}

void cursor_seek(struct cursor *cursor, size_t offset);
const uint8_t *cursor_bytes(struct cursor *cursor, size_t size); // NULL past the end
uint64_t cursor_uint(struct cursor *cursor, size_t size);        // of 1 to 8 bytes
uint64_t cursor_uint_at(struct cursor *cursor, size_t offset, size_t size);
uint64_t cursor_uleb(struct cursor *cursor);
int64_t cursor_sleb(struct cursor *cursor);
const char *cursor_string(struct cursor *cursor); // ends in a NUL; "" past the end
