// pattern.h: how users name functions and files, in filters and suppressions.
// In a pattern, * stands for any text and ? for any byte. Nothing else is special.
#pragma once

#include "base/arena.h"

bool pattern_matches(const char *pattern, const char *text);
// Also tries what follows each slash.
bool pattern_matches_path(const char *pattern, const char *path);
// Tries every spelling of the demangled name.
bool pattern_matches_function(const char *pattern, const char *function);

// Ways to write `void ns::f<int>(int*)`.
enum spelling {
    SPELLING_FULL,
    SPELLING_NO_PARAMETERS, // void ns::f<int>
    SPELLING_INSTANCE,      // ns::f<int>
    SPELLING_QUALIFIED,     // ns::f
    SPELLING_SHORTEST,      // f
    SPELLING_COUNT,
};
const char *function_spelling(struct arena *arena, const char *function, enum spelling spelling);
