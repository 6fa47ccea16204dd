#include "image/fatbin.h"

#include "base/cursor.h"

#include <errno.h>
#include <lz4.h>
#include <zstd.h>

enum { HEADER_BYTES = 16, ENTRY_HEADER_BYTES = 64, MAX_CONTENT_BYTES = 1 << 30 };
enum {
    FLAG_DEBUG = 0x2,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_ARCHITECTURE_SPECIFIC = 0x100000,
    FLAG_FAMILY_SPECIFIC = 0x200000,
};

// strncmp stops at the first byte that differs, so these never read past a short string.
bool is_fatbin(const void *image, size_t size) {
    return size >= 4 && starts_with(image, "\x50\xed\x55\xba");
}

const struct fatbin_wrapper *as_fatbin_wrapper(const void *image, size_t size) {
    // A wrapper holds addresses, so it cannot have come from a file, whose size would be known.
    return size == IMAGE_SIZE_UNKNOWN && starts_with(image, "\xb1\x43\x62\x46") ? image : NULL;
}

size_t fatbin_size(const void *fatbin, size_t limit) {
    struct cursor cursor = cursor_over(fatbin, limit);
    size_t header_size = cursor_uint_at(&cursor, 6, 2), body_size = cursor_uint(&cursor, 8);
    cursor_seek(&cursor, header_size);
    cursor_bytes(&cursor, body_size);
    return cursor.overrun || header_size < HEADER_BYTES ? 0 : cursor.offset;
}

static bool read_entry(struct cursor *fatbin, struct fatbin_entry *entry) {
    size_t start = fatbin->offset, header_size = cursor_uint_at(fatbin, start + 4, 4);
    entry->kind = (enum fatbin_kind)cursor_uint_at(fatbin, start, 2);
    entry->payload_size = cursor_uint_at(fatbin, start + 8, 8);
    entry->compressed_size = cursor_uint_at(fatbin, start + 16, 4);
    entry->architecture = (unsigned)cursor_uint_at(fatbin, start + 28, 4);
    size_t source = cursor_uint(fatbin, 4), source_length = cursor_uint(fatbin, 4);
    entry->flags = cursor_uint(fatbin, 8);
    entry->full_size = cursor_uint_at(fatbin, start + 56, 8);
    entry->is_debug = entry->flags & FLAG_DEBUG;
    if (entry->flags & (FLAG_ARCHITECTURE_SPECIFIC | FLAG_FAMILY_SPECIFIC))
        entry->variant = entry->flags & FLAG_ARCHITECTURE_SPECIFIC ? 'a' : 'f';
    bool has_source = source + source_length <= header_size;
    entry->source = has_source ? (const char *)fatbin->data + start + source : "";
    entry->source_length = has_source ? source_length : 0;
    cursor_seek(fatbin, start + header_size);
    entry->payload = cursor_bytes(fatbin, entry->payload_size);
    return entry->payload && header_size >= ENTRY_HEADER_BYTES &&
           entry->compressed_size <= entry->payload_size;
}

struct err *fatbin_read(const void *fatbin, size_t size, fatbin_entries *entries) {
    struct cursor cursor = cursor_over(fatbin, fatbin_size(fatbin, size));
    cursor_seek(&cursor, cursor_uint_at(&cursor, 6, 2));
    bool is_sound = !cursor.overrun;
    while (is_sound && cursor_left(&cursor)) {
        struct fatbin_entry entry = {0};
        if ((is_sound = read_entry(&cursor, &entry)))
            vec_push(entries, entry);
    }
    return is_sound ? NULL : err_create(ERR_MALFORMED, "its fatbin is damaged; build it again");
}

static bool decompress(const struct fatbin_entry *entry, char *content) {
    if (entry->flags & FLAG_ZSTD)
        return !ZSTD_isError(
            ZSTD_decompress(content, entry->full_size, entry->payload, entry->compressed_size));
    return LZ4_decompress_safe((const char *)entry->payload, content, (int)entry->compressed_size,
                               (int)entry->full_size) >= 0;
}

struct err *fatbin_unpack(const struct fatbin_entry *entry, struct text *content) {
    if (!(entry->flags & (FLAG_LZ4 | FLAG_ZSTD))) {
        text_append(content, entry->payload, entry->payload_size);
    } else if (entry->full_size > MAX_CONTENT_BYTES || entry->compressed_size > MAX_CONTENT_BYTES) {
        return err_create(ERR_UNSUPPORTED, "its code is larger than 1 GiB; split the source file");
    } else {
        *content =
            (struct text){xcalloc(entry->full_size + 1, 1), entry->full_size, entry->full_size + 1};
        errno = 0;
        if (!decompress(entry, content->bytes)) {
            alloc_check_errno();
            text_deinit(content);
            return err_create(ERR_MALFORMED, "its compressed code is damaged; build it again");
        }
    }
    if (entry->kind == FATBIN_PTX)
        content->length = strlen(text_string(content));
    return NULL;
}
