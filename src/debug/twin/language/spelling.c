#include "debug/twin/language/spelling.h"

#include "base/mangling.h"
#include "base/text.h"

#include <ctype.h>
#include <libiberty/demangle.h>

const char *demangled(struct arena *arena, const char *mangled, int options) {
    char *whole = mangled ? cplus_demangle_v3(without_static_prefix(mangled), options) : NULL;
    if (!whole)
        return NULL;
    struct words scopes = split_outside_brackets(arena, whole, "::");
    struct text kept = {0};
    EACH(scope, &scopes)
        if (!starts_with(*scope, "_INTERNAL_") && strcmp(*scope, "(anonymous namespace)") != 0)
            text_printf(&kept, "%s%s", kept.length ? "::" : "", *scope);
    const char *name = arena_strdup(arena, text_string(&kept));
    text_deinit(&kept);
    free(whole);
    return name;
}

const char *without_padding(struct arena *arena, const char *text, size_t length) {
    for (; length && isspace((uint8_t)*text); length--)
        text++;
    while (length && isspace((uint8_t)text[length - 1]))
        length--;
    return arena_strndup(arena, text, length);
}

static int nesting_of(char c) {
    return (c == '<' || c == '(' || c == '[' || c == '{') -
           (c == '>' || c == ')' || c == ']' || c == '}');
}

struct words split_outside_brackets(struct arena *arena, const char *text, const char *separator) {
    size_t most = 1;
    for (const char *at = text; *at; at++)
        most += *at == *separator;
    struct words words = {ARENA_ARRAY(arena, const char *, most)};
    const char *at = text;
    for (int depth = 0; *at; at++) {
        depth += nesting_of(*at);
        if (!depth && at >= text && starts_with(at, separator)) {
            words.items[words.count++] = without_padding(arena, text, (size_t)(at - text));
            text = at + strlen(separator);
        }
    }
    words.items[words.count++] = without_padding(arena, text, strlen(text));
    return words;
}

struct words bracketed_list(struct arena *arena, const char *text, const char **end) {
    int depth = 0;
    for (*end = text; **end && (depth += nesting_of(**end)) > 0;)
        ++*end;
    if (!**end || *end == text)
        return (struct words){0};
    const char *inside = without_padding(arena, text + 1, (size_t)((*end)++ - text - 1));
    return *inside ? split_outside_brackets(arena, inside, ",") : (struct words){0};
}
