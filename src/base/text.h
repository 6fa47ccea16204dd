// text.h: a growing buffer of bytes that always ends in a NUL. A zeroed one is empty.
#pragma once

#include "base/alloc.h"

#include <stdarg.h>

struct text {
    char *bytes;
    size_t length, capacity;
};

void text_append(struct text *text, const void *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_vprintf(struct text *text, const char *format, va_list arguments);
void text_drop_front(struct text *text, size_t length);
void text_deinit(struct text *text);

// Appends the file's contents. On failure returns false, with errno set.
bool text_read_file(struct text *text, const char *path);

static inline const char *text_string(const struct text *text) {
    return text->bytes ? text->bytes : "";
}

// Empties it, and keeps its room.
static inline void text_clear(struct text *text) {
    text_drop_front(text, text->length);
}

// A number with its thousands grouped, as in printf("%s", GROUPED(4000)).
struct grouped {
    char digits[28];
};
struct grouped text_grouped(uint64_t number);
#define GROUPED(number) (text_grouped(number).digits)
#define PLURAL(count) ((count) == 1 ? "" : "s")
#define PLURAL_ES(count) ((count) == 1 ? "" : "es")

// "a" or "an", as the number is spoken.
const char *text_article(uint64_t number);
