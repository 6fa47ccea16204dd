#include "report/printer.h"

#include <unistd.h>

enum { MAX_NAME_WIDTH = 120 };

bool is_terminal(int descriptor) {
    return isatty(descriptor) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

bool stream_has_colour(FILE *stream) {
    return is_terminal(fileno(stream)) && !*(getenv("NO_COLOR") ?: "");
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

// Leaves "..." for whatever is between the brackets.
static const char *elide(struct arena *arena, const char *name, const char brackets[2]) {
    char *shortened = arena_alloc(arena, sizeof "..." * strlen(name) + 1), *end = shortened;
    for (int depth = 0; *name; name++) {
        depth -= *name == brackets[1] && depth;
        if (!depth)
            *end++ = *name;
        if (*name == brackets[0] && !depth++ && name[1] != brackets[1])
            end = stpcpy(end, starts_with(name, "(anonymous") ? "anonymous" : "...");
    }
    return shortened;
}

// A library's template arguments can run to thousands of characters; the JSON keeps them.
const char *short_function(struct arena *arena, const char *name) {
    if (strlen(name) > MAX_NAME_WIDTH && !strstr(name, "operator<") && !strstr(name, "operator>") &&
        !strstr(name, "operator->"))
        name = elide(arena, name, "<>");
    if (strlen(name) > MAX_NAME_WIDTH)
        name = elide(arena, name, "()");
    return strlen(name) > MAX_NAME_WIDTH ? arena_printf(arena, "%.*s...", MAX_NAME_WIDTH, name)
                                         : name;
}

void put_function(struct printer *p, const char *name) {
    struct arena arena = {0};
    printable_add(&p->out, short_function(&arena, name));
    arena_deinit(&arena);
}

void end_line(struct printer *p) {
    text_add(&p->out, "\n");
}

void printer_finish(struct printer *p, FILE *out) {
    fwrite(text_string(&p->out), 1, p->out.length, out);
    text_deinit(&p->out);
}
