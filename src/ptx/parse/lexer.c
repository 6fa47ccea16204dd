#include "ptx/parse/lexer.h"

#include <locale.h>

// <ctype.h> would follow the locale of the program being checked.
static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_part(char c) {
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$';
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
            at++;
        } else if (at[0] == '/' && at[1] == '/') {
            at = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else {
            return at;
        }
    }
}

static const char *skip_word(const char *at) {
    while (is_name_part(*at) || (at[0] == ':' && at[1] == ':'))
        at += *at == ':' ? 2 : 1;
    return at;
}

static const char *scan_decimal_float(struct token *token) {
    char *end = NULL;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    double value = strtod_l(token->text, &end, plain);
    freelocale(plain);
    token->kind = TOKEN_F64;
    memcpy(&token->bits, &value, sizeof value);
    return end;
}

static const char *scan_number(struct token *token) {
    const char *at = token->text;
    char *end = NULL;
    int prefix = at[0] == '0' ? at[1] | 0x20 : 0;
    token->kind = prefix == 'f' ? TOKEN_F32 : prefix == 'd' ? TOKEN_F64 : TOKEN_INTEGER;
    if (prefix == 'f' || prefix == 'd' || prefix == 'b') {
        token->bits = strtoull(at + 2, &end, prefix == 'b' ? 2 : 16);
    } else {
        token->bits = strtoull(at, &end, 0);
        if (prefix != 'x' && (*end == '.' || (*end | 0x20) == 'e'))
            return scan_decimal_float(token);
    }
    return end + (*end == 'U');
}

static const char *skip_string(const char *at) {
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += at[0] == '\\' && at[1];
    return at + (*at == '"');
}

struct token lexer_next(const char *at) {
    at = skip_blanks(at);
    struct token token = {.kind = TOKEN_END, .text = at};
    if (is_digit(*at)) {
        at = scan_number(&token);
    } else if (is_name_part(*at) || (*at == '%' && is_name_part(at[1]))) {
        token.kind = TOKEN_NAME;
        do
            at = skip_word(at + 1);
        while (at[0] == '.' && is_name_part(at[1]));
    } else if (at[0] == '.' && is_name_part(at[1])) {
        token.kind = TOKEN_DIRECTIVE;
        at = skip_word(at + 1);
    } else if (*at == '"') {
        token.kind = TOKEN_STRING;
        at = skip_string(at);
    } else if (*at) {
        token.kind = TOKEN_PUNCTUATION;
        at += (*at == '<' || *at == '>') && at[1] == at[0] ? 2 : 1;
    }
    token.length = (size_t)(at - token.text);
    return token;
}
