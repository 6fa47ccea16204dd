#include "report/printer.h"

#include <unistd.h>

enum { MAX_NAME_WIDTH = 120 };

bool stream_is_terminal(FILE *stream) {
    return isatty(fileno(stream)) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

bool stream_has_colour(FILE *stream) {
    return stream_is_terminal(stream) && !*(getenv("NO_COLOR") ?: "");
}

void put(struct printer *p, enum style style, const char *format, ...) {
    static const char *const CODES[] = {"", "1", "1;31", "1;35", "1;36", "1;32"};
    bool is_styled = p->in_colour && style != PLAIN;
    if (is_styled)
        text_printf(&p->out, "\033[%sm", CODES[style]);
    va_list arguments;
    va_start(arguments, format);
    printable_vprintf(&p->out, format, arguments);
    va_end(arguments);
    if (is_styled)
        text_add(&p->out, "\033[0m");
}

// A library's template arguments can run to thousands of characters; the JSON keeps them.
void put_function(struct printer *p, const char *name) {
    if (strlen(name) <= MAX_NAME_WIDTH || strstr(name, "operator<") || strstr(name, "operator>") ||
        strstr(name, "operator->")) {
        printable_add(&p->out, name);
        return;
    }
    struct text shortened = {0};
    for (int depth = 0; *name; name++) {
        depth -= *name == '>' && depth;
        if (!depth)
            text_printf(&shortened, *name == '<' ? "%c..." : "%c", *name);
        depth += *name == '<';
    }
    printable_add(&p->out, text_string(&shortened));
    text_deinit(&shortened);
}

void end_line(struct printer *p) {
    text_add(&p->out, "\n");
}

void printer_finish(struct printer *p, FILE *out) {
    fwrite(text_string(&p->out), 1, p->out.length, out);
    text_deinit(&p->out);
}
