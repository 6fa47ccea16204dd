#include "image/image.h"

#include "base/cursor.h"
#include "base/vec.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

static const uint8_t FATBIN_MAGIC[] = {0x50, 0xed, 0x55, 0xba};
static const uint8_t WRAPPER_MAGIC[] = {0xb1, 0x43, 0x62, 0x46};
enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2, ENTRY_HEADER_BYTES = 64 };
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000 };
enum { MAX_PTX_BYTES = 1 << 30 };

struct entry {
    unsigned kind, architecture;
    uint64_t flags, compressed_size, full_size, payload_size;
    const uint8_t *payload;
};
typedef VEC(struct entry) entry_list;

// Stops at the first byte that differs, so it never reads past a short string.
static bool has_magic(const void *image, size_t size, const void *magic) {
    return size >= 4 && strncmp(image, magic, 4) == 0;
}

const void *image_unwrap(const void *image) {
    const struct {
        uint32_t magic, version;
        const void *fatbin;
    } *wrapper = image;
    return has_magic(image, IMAGE_SIZE_UNKNOWN, WRAPPER_MAGIC) ? wrapper->fatbin : image;
}

static bool read_entries(const void *image, size_t size, entry_list *entries) {
    struct cursor fatbin = cursor_over(image, size);
    size_t header_size = cursor_uint_at(&fatbin, 6, 2), body_size = cursor_uint(&fatbin, 8);
    cursor_seek(&fatbin, header_size);
    struct cursor body = cursor_over(cursor_bytes(&fatbin, body_size), body_size);
    while (!fatbin.overrun && cursor_left(&body)) {
        size_t start = body.offset, entry_header = cursor_uint_at(&body, start + 4, 4);
        struct entry entry;
        entry.kind = (unsigned)cursor_uint_at(&body, start, 2);
        entry.payload_size = cursor_uint_at(&body, start + 8, 8);
        entry.compressed_size = cursor_uint_at(&body, start + 16, 4);
        entry.architecture = (unsigned)cursor_uint_at(&body, start + 28, 4);
        entry.flags = cursor_uint_at(&body, start + 40, 8);
        entry.full_size = cursor_uint_at(&body, start + 56, 8);
        cursor_seek(&body, start + entry_header);
        entry.payload = cursor_bytes(&body, entry.payload_size);
        if (!entry.payload || entry_header < ENTRY_HEADER_BYTES ||
            entry.compressed_size > entry.payload_size)
            return false;
        vec_push(entries, entry);
    }
    return !fatbin.overrun;
}

static const struct entry *choose_ptx(const entry_list *entries, unsigned wanted) {
    const struct entry *newest_that_fits = NULL, *oldest = NULL;
    EACH(entry, entries) {
        if (entry->kind != ENTRY_PTX)
            continue;
        if (!oldest || entry->architecture < oldest->architecture)
            oldest = entry;
        if (entry->architecture <= wanted &&
            (!newest_that_fits || entry->architecture > newest_that_fits->architecture))
            newest_that_fits = entry;
    }
    return newest_that_fits ? newest_that_fits : oldest;
}

static struct err *unpack(const struct entry *entry, struct text *text) {
    const char *payload = (const char *)entry->payload;
    if (!(entry->flags & (FLAG_LZ4 | FLAG_ZSTD))) {
        text_append(text, payload, strnlen(payload, entry->payload_size));
        return NULL;
    }
    if (entry->full_size > MAX_PTX_BYTES || entry->compressed_size > MAX_PTX_BYTES)
        return err_create(ERR_UNSUPPORTED, "its PTX is larger than 1 GiB; split the source file");
    *text = (struct text){xcalloc(entry->full_size + 1, 1), 0, entry->full_size + 1};
    bool damaged = entry->flags & FLAG_ZSTD
                       ? ZSTD_isError(ZSTD_decompress(text->bytes, entry->full_size, payload,
                                                      entry->compressed_size))
                       : LZ4_decompress_safe(payload, text->bytes, (int)entry->compressed_size,
                                             (int)entry->full_size) < 0;
    text->length = strlen(text->bytes);
    if (!damaged)
        return NULL;
    text_deinit(text);
    return err_create(ERR_MALFORMED, "its compressed PTX is damaged; build it again");
}

static struct err *no_ptx(unsigned architecture) {
    if (!architecture)
        return err_create(ERR_UNSUPPORTED, "it holds no PTX; build it with nvcc -arch=sm_80");
    return err_create(
        ERR_UNSUPPORTED,
        "it holds machine code for sm_%u but no PTX. Build it with -arch=sm_%u, or add "
        "-gencode arch=compute_%u,code=compute_%u (in CMake, CUDA_ARCHITECTURES %u "
        "without -real); -arch=native, -rdc=true and -dlto leave the PTX out",
        architecture, architecture, architecture, architecture, architecture);
}

static struct err *extract_from_fatbin(const entry_list *entries, unsigned wanted,
                                       struct image_ptx *ptx) {
    EACH(entry, entries)
        if (entry->kind == ENTRY_CUBIN)
            ptx->machine_architecture = MAX(ptx->machine_architecture, entry->architecture);
    const struct entry *chosen = choose_ptx(entries, wanted);
    if (!chosen)
        return no_ptx(ptx->machine_architecture);
    ptx->architecture = chosen->architecture;
    return unpack(chosen, &ptx->text);
}

struct err *image_extract_ptx(const void *image, size_t size, unsigned wanted,
                              struct image_ptx *ptx) {
    *ptx = (struct image_ptx){0};
    if (has_magic(image, size, ELFMAG))
        return err_create(
            ERR_UNSUPPORTED,
            "it is a cubin, which is machine code and no PTX; load PTX or a fatbin instead");
    if (!has_magic(image, size, FATBIN_MAGIC)) {
        text_append(&ptx->text, image,
                    size == IMAGE_SIZE_UNKNOWN ? strlen(image) : strnlen(image, size));
        return NULL;
    }
    entry_list entries = {0};
    struct err *err = read_entries(image, size, &entries)
                          ? extract_from_fatbin(&entries, wanted, ptx)
                          : err_create(ERR_MALFORMED, "its fatbin is damaged; build it again");
    vec_deinit(&entries);
    return err;
}

unsigned image_oldest_architecture(const void *image) {
    entry_list entries = {0};
    const struct entry *oldest = NULL;
    if (has_magic(image, IMAGE_SIZE_UNKNOWN, FATBIN_MAGIC) &&
        read_entries(image, IMAGE_SIZE_UNKNOWN, &entries))
        oldest = choose_ptx(&entries, 0);
    unsigned architecture = oldest ? oldest->architecture : 0;
    vec_deinit(&entries);
    return architecture;
}
