// lexer.h: splits PTX text into tokens. Tokens point into the text, which must end in a NUL.
#pragma once

#include "base/alloc.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NAME,      // with its dotted tail, as in ld.global.u32 or %tid.x
    TOKEN_DIRECTIVE, // one word after a dot, the dot included
    TOKEN_INTEGER,
    TOKEN_F32,
    TOKEN_F64,
    TOKEN_STRING, // quotes included
    TOKEN_PUNCTUATION,
};

struct token {
    enum token_kind kind;
    const char *text;
    size_t length;
    uint64_t bits; // of a number
};

// Returns the first token at or after `at`. The next one starts at text + length.
struct token lexer_next(const char *at);

static inline bool token_is(const struct token *token, const char *text) {
    return token->text[0] == text[0] && token->length == strlen(text) &&
           !memcmp(token->text, text, token->length);
}
