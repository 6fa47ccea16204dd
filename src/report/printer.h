// printer.h: styled text for people, gathered so that it is written in one piece.
#pragma once

#include "base/arena.h"
#include "report/printable.h"

#include <stdio.h>

enum style { PLAIN, BOLD, ERROR, WARNING, NOTE, CARET };

struct printer {
    struct text out;
    bool in_colour;
    bool device_lacks_lines, host_lacks_lines; // in some stack that has been printed
};

// Whether it is a terminal that understands escape sequences.
bool is_terminal(int descriptor);
// The same, unless the user has turned colour off.
bool stream_has_colour(FILE *stream);

// Control characters are made harmless, so a line must be ended with end_line.
void put(struct printer *p, enum style style, const char *format, ...) PRINTF_LIKE(3);
void put_function(struct printer *p, const char *name);
// Shortened if it is very long.
const char *short_function(struct arena *arena, const char *name);
void end_line(struct printer *p);
void printer_finish(struct printer *p, FILE *out);

// text.c: who was at a site, and the calls that led there. A culprit's own line is left out.
struct finding_site;
void put_site(struct printer *p, const struct finding_site *site);

// summary.c
struct report;
void put_summary(struct printer *p, const struct report *report);
// Its two halves.
void put_verdict(struct printer *p, const struct report *report);
void put_coverage(struct printer *p, const struct report *report);
