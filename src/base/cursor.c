#include "base/cursor.h"

void cursor_seek(struct cursor *cursor, size_t offset) {
    if (offset > cursor->size)
        cursor->overrun = true;
    else
        cursor->offset = offset;
}

const uint8_t *cursor_bytes(struct cursor *cursor, size_t size) {
    if (cursor->overrun || size > cursor_left(cursor)) {
        cursor->overrun = true;
        return NULL;
    }
    cursor->offset += size;
    return cursor->data + cursor->offset - size;
}

uint64_t cursor_uint(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    const uint8_t *bytes = cursor_bytes(cursor, size);
    if (bytes)
        memcpy(&value, bytes, MIN(size, sizeof value));
    return value;
}

uint64_t cursor_uint_at(struct cursor *cursor, size_t offset, size_t size) {
    cursor_seek(cursor, offset);
    return cursor_uint(cursor, size);
}

static uint64_t read_leb(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = cursor_uint(cursor, 1);
        if (shift < 64)
            value |= (byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return value;
    }
}

uint64_t cursor_uleb(struct cursor *cursor) {
    return read_leb(cursor, false);
}

int64_t cursor_sleb(struct cursor *cursor) {
    return (int64_t)read_leb(cursor, true);
}

const char *cursor_string(struct cursor *cursor) {
    size_t left = cursor_left(cursor);
    size_t length = left ? strnlen((const char *)cursor->data + cursor->offset, left) : 0;
    const uint8_t *bytes = cursor_bytes(cursor, length + 1);
    return bytes ? (const char *)bytes : "";
}
