#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static char *reserve(struct text *text, size_t extra) {
    if (text->length + extra >= text->capacity) {
        text->capacity = MAX(2 * text->capacity, text->length + extra + 64);
        text->bytes = xrealloc(text->bytes, text->capacity);
    }
    return text->bytes + text->length;
}

void text_append(struct text *text, const void *bytes, size_t length) {
    char *end = reserve(text, length);
    if (length)
        memcpy(end, bytes, length);
    end[length] = '\0';
    text->length += length;
}

void text_add(struct text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_printf(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_vprintf(struct text *text, const char *format, va_list arguments) {
    char *piece = NULL;
    int length = vasprintf(&piece, format, arguments);
    if (length < 0 && errno == ENOMEM)
        alloc_fail(strlen(format));
    if (length < 0)
        return;
    text_append(text, piece, (size_t)length);
    free(piece);
}

void text_drop_front(struct text *text, size_t length) {
    if (!length)
        return;
    text->length -= length;
    memmove(text->bytes, text->bytes + length, text->length + 1);
}

void text_deinit(struct text *text) {
    free(text->bytes);
    *text = (struct text){0};
}

bool text_read_file(struct text *text, const char *path) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    char chunk[PAGE_BYTES];
    for (size_t got; (got = fread(chunk, 1, sizeof chunk, file)) > 0;)
        text_append(text, chunk, got);
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    errno = failure;
    return !failure;
}

struct grouped text_grouped(uint64_t number) {
    char plain[24];
    int length = snprintf(plain, sizeof plain, "%" PRIu64, number);
    struct grouped result = {0};
    for (int from = 0, to = 0; from < length; from++) {
        if (from && (length - from) % 3 == 0)
            result.digits[to++] = ',';
        result.digits[to++] = plain[from];
    }
    return result;
}

const char *text_article(uint64_t number) {
    while (number >= 1000)
        number /= 1000;
    bool vowel =
        number == 11 || number == 18 || number == 8 || number / 10 == 8 || number / 100 == 8;
    return vowel ? "an" : "a";
}
