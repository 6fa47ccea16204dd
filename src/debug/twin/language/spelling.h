// spelling.h: takes C++ names apart. Results live in the arena.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

struct words {
    const char **items;
    size_t count;
};

// Without the scopes that a user cannot type; NULL if the name is not mangled. The options are
// libiberty's.
const char *demangled(struct arena *arena, const char *mangled, int options);
const char *without_padding(struct arena *arena, const char *text, size_t length);

// Splits at each separator that is outside all brackets.
struct words split_outside_brackets(struct arena *arena, const char *text, const char *separator);
// The items between the bracket that opens `text` and its mate; *end is set to just after that.
struct words bracketed_list(struct arena *arena, const char *text, const char **end);
