#include "report/printable.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

// Returns the length of the character, or 0 if it is malformed.
static size_t decode_utf8(const unsigned char *bytes, uint32_t *code) {
    static const uint32_t LEAST[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : bytes[0] >= 0xc0 ? 2 : 1;
    *code = length == 1 ? bytes[0] : bytes[0] & (0xffU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool is_valid = length == 1 ? *code < 0x80 : *code >= LEAST[length] && *code <= 0x10ffff;
    return is_valid && (*code < 0xd800 || *code > 0xdfff) ? length : 0;
}

static bool is_control(uint32_t code) {
    bool breaks_or_reorders =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return (code < ' ' && code != '\t') || (code >= 0x7f && code < 0xa0) || breaks_or_reorders ||
           code == 0xfffe || code == 0xffff;
}

void printable_add(struct text *out, const char *text) {
    const char *kept = text;
    while (*text) {
        uint32_t code = (unsigned char)*text;
        size_t length = code < 0x80 ? 1 : decode_utf8((const unsigned char *)text, &code);
        if (!length || is_control(code)) {
            text_append(out, kept, (size_t)(text - kept));
            text_add(out, "?");
            kept = text + MAX(length, 1);
        }
        text += MAX(length, 1);
    }
    text_add(out, kept);
}

void printable_vprintf(struct text *out, const char *format, va_list arguments) {
    struct text raw = {0};
    text_vprintf(&raw, format, arguments);
    printable_add(out, text_string(&raw));
    text_deinit(&raw);
}

void printable_printf(struct text *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printable_vprintf(out, format, arguments);
    va_end(arguments);
}

void complain(const char *format, ...) {
    struct text line = {0};
    va_list arguments;
    va_start(arguments, format);
    printable_vprintf(&line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "warpcheck: %s\n", text_string(&line));
    text_deinit(&line);
}

const char *short_path(const char *path) {
    static char directory[PATH_MAX];
    size_t length = *directory || getcwd(directory, sizeof directory) ? strlen(directory) : 0;
    if (length > 1 && starts_with(path, directory) && path[length] == '/')
        path += length + 1;
    return starts_with(path, "./") ? path + 2 : path;
}
