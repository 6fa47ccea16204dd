// printable.h: names and source text come from the program, and must not drive a terminal, start
// a line of their own or break a file's encoding.
#pragma once

#include "base/text.h"

// Appends the text, with a ? for each control character and each byte that is not UTF-8.
void printable_add(struct text *out, const char *text);
void printable_printf(struct text *out, const char *format, ...) PRINTF_LIKE(2);
void printable_vprintf(struct text *out, const char *format, va_list arguments);

// Prints "warpcheck: " and one line on stderr.
void complain(const char *format, ...) PRINTF_LIKE(1);

// Without the working directory, if it is below that.
const char *short_path(const char *path);
