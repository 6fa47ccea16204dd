// printer.h: styled text for people, gathered so that it is written in one piece.
#pragma once

#include "report/printable.h"

#include <stdio.h>

enum style { PLAIN, BOLD, ERROR, WARNING, NOTE, CARET };

struct printer {
    struct text out;
    bool in_colour;
    bool device_lacks_lines, host_lacks_lines; // in some stack that has been printed
};

// Whether it is a terminal that understands escape sequences.
bool stream_is_terminal(FILE *stream);
// The same, unless the user has turned colour off.
bool stream_has_colour(FILE *stream);

// Control characters are made harmless, so a line must be ended with end_line.
void put(struct printer *p, enum style style, const char *format, ...) PRINTF_LIKE(3);
void put_function(struct printer *p, const char *name);
void end_line(struct printer *p);
void printer_finish(struct printer *p, FILE *out);

// summary.c
struct report;
void put_summary(struct printer *p, const struct report *report);
void put_coverage(struct printer *p, const struct report *report); // the summary's second half
