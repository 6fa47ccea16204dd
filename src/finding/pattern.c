#include "finding/pattern.h"

#include <ctype.h>

bool pattern_matches(const char *pattern, const char *text) {
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == *text || *pattern == '?') {
            pattern++, text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

bool pattern_matches_path(const char *pattern, const char *path) {
    while (starts_with(pattern, "./"))
        pattern += 2;
    for (const char *tail = path; !pattern_matches(pattern, tail); tail++)
        if (!(tail = strchr(tail, '/')))
            return false;
    return true;
}

static bool is_name_part(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

// Every spelling is made of the function's own words, so this rules out most patterns cheaply.
static bool has_first_word_of(const char *pattern, const char *function) {
    size_t length = 0;
    while (*pattern && !is_name_part(*pattern))
        pattern++;
    while (is_name_part(pattern[length]))
        length++;
    return memmem(function, strlen(function), pattern, length);
}

bool pattern_matches_function(const char *pattern, const char *function) {
    if (!has_first_word_of(pattern, function))
        return false;
    struct arena arena = {0};
    bool matches = false;
    for (enum spelling spelling = 0; !matches && spelling < SPELLING_COUNT; spelling++)
        matches = pattern_matches(pattern, function_spelling(&arena, function, spelling));
    arena_deinit(&arena);
    return matches;
}

// The length of what must be taken as one word, though it may hold brackets and spaces.
static size_t word_length(const char *text) {
    static const char ANONYMOUS[] = "(anonymous namespace)";
    size_t length = 0;
    if (starts_with(text, ANONYMOUS))
        return strlen(ANONYMOUS);
    while (is_name_part(text[length]))
        length++;
    if (length != strlen("operator") || !starts_with(text, "operator"))
        return MAX(length, 1);
    if (starts_with(text + length, "()"))
        return length + 2;
    size_t symbols = strspn(text + length, "<>=!+-*/%^&|~[],");
    return length +
           (symbols ? symbols + (text[length + symbols] == ' ') : strcspn(text + length, "(<"));
}

// Whether the parameters that start here are those of a function that only encloses this one.
static bool encloses(const char *text) {
    for (int depth = 0; *text; text++)
        if (!(depth += (*text == '(') - (*text == ')')))
            return starts_with(text, ")::") || starts_with(text, ") const::");
    return false;
}

const char *function_spelling(struct arena *arena, const char *function, enum spelling spelling) {
    if (spelling == SPELLING_FULL)
        return function;
    char *start = arena_alloc(arena, strlen(function) + 1), *end = start;
    int depth = 0;
    bool is_dropped = false;
    for (const char *word = function; *word;) {
        size_t length = word_length(word);
        char mark = length == 1 ? *word : 'a';
        if (!depth && mark == '(' && !encloses(word))
            break;
        if (!depth)
            is_dropped = spelling >= SPELLING_QUALIFIED && (mark == '<' || mark == '(');
        depth += strchr("<({[", mark) != NULL;
        bool ends_return_type = mark == ' ' && !starts_with(word, " const::") && word[1] != '[';
        if (!depth && ((ends_return_type && spelling >= SPELLING_INSTANCE) ||
                       (mark == ':' && spelling == SPELLING_SHORTEST)))
            end = start;
        else if (!is_dropped)
            end = mempcpy(end, word, length);
        depth -= depth && strchr(">)}]", mark);
        word += length;
    }
    *end = '\0';
    return start;
}
