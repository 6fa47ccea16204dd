#include "launch_file/fields.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

struct writer {
    struct field_coder coder;
    FILE *out;
    ZSTD_CCtx *context;
    bool has_failed;
};

static void compress(struct writer *w, const void *bytes, size_t size, ZSTD_EndDirective mode) {
    char room[PAGE_BYTES];
    ZSTD_inBuffer in = {bytes, size};
    for (size_t left = 1; !w->has_failed && (mode == ZSTD_e_end ? left : in.pos < size);) {
        ZSTD_outBuffer out = {room, sizeof room};
        left = ZSTD_compressStream2(w->context, &out, &in, mode);
        w->has_failed = ZSTD_isError(left) || fwrite(room, 1, out.pos, w->out) < out.pos;
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): a reader's has the same type
static void put_number(struct field_coder *coder, uint64_t *number) {
    uint8_t bytes[10], size = 0;
    uint64_t left = *number;
    for (; left >> 7; left >>= 7)
        bytes[size++] = (uint8_t)(left | 0x80);
    bytes[size++] = (uint8_t)left;
    compress((struct writer *)coder, bytes, size, ZSTD_e_continue);
}

static void put_bytes(struct field_coder *coder, struct saved_bytes *bytes) {
    put_number(coder, &bytes->size);
    compress((struct writer *)coder, bytes->bytes, bytes->size, ZSTD_e_continue);
    compress((struct writer *)coder, "", 1, ZSTD_e_continue);
}

static void *put_list(struct field_coder *coder, void *items, size_t *count, size_t item_size) {
    (void)item_size;
    put_number(coder, count);
    return items;
}

static bool write_to(int descriptor, struct saved_launch launch) {
    struct writer w = {
        {put_number, put_bytes, put_list}, fdopen(descriptor, "w"), ZSTD_createCCtx()};
    if (!w.out || !w.context)
        alloc_fail(BUFSIZ);
    ZSTD_CCtx_setParameter(w.context, ZSTD_c_checksumFlag, 1);
    fprintf(w.out, LAUNCH_FILE_TITLE "%d\n" LAUNCH_FILE_WARNING, LAUNCH_FILE_VERSION);
    code_launch(&w.coder, &launch);
    compress(&w, NULL, 0, ZSTD_e_end);
    ZSTD_freeCCtx(w.context);
    bool is_written = !w.has_failed && !fflush(w.out) && !fsync(descriptor);
    return !fclose(w.out) && is_written;
}

struct err *launch_file_write(const struct saved_launch *launch, const char *folder,
                              const char *stem, struct text *path) {
    struct text draft = {0};
    text_printf(&draft, "%s/.%s-XXXXXX", folder, stem);
    int descriptor = mkostemp(draft.bytes, O_CLOEXEC);
    text_printf(path, "%s/%s.launch", folder, path_basename(draft.bytes) + 1);
    struct err *err = NULL;
    if (descriptor < 0 || !write_to(descriptor, *launch) || rename(draft.bytes, path->bytes))
        err = err_create(ERR_OS, "cannot write in %s: %s", folder, strerror(errno));
    if (err && descriptor >= 0)
        unlink(draft.bytes);
    text_deinit(&draft);
    return err;
}
