// Tokens, errors and constant expressions.
#include "ptx/parse/parser.h"

#include "base/text.h"

enum { QUOTED_LENGTH = 40 };

void parser_fail(struct parser *p, const char *format, ...) {
    if (p->err)
        return;
    unsigned line = 1;
    for (const char *at = p->module->text; at < p->token.text; at++)
        line += *at == '\n';
    struct text cause = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&cause, format, arguments);
    va_end(arguments);
    if (p->token.kind == TOKEN_END)
        text_add(&cause, " at the end of the text");
    else
        text_printf(&cause, " at '%.*s'", (int)MIN(p->token.length, QUOTED_LENGTH), p->token.text);
    p->err = err_create(ERR_MALFORMED, "line %u of the PTX: %s", line, cause.bytes);
    text_deinit(&cause);
    p->token = lexer_next("");
}

void parser_refuse_directive(struct parser *p) {
    parser_fail(p,
                "this warpcheck is too old for PTX %u.%u, or the text is damaged: it does not know "
                "the directive",
                p->module->major, p->module->minor);
}

void parser_advance(struct parser *p) {
    p->token = lexer_next(p->token.text + p->token.length);
}

bool parser_accept(struct parser *p, const char *text) {
    if (!token_is(&p->token, text))
        return false;
    parser_advance(p);
    return true;
}

void parser_expect(struct parser *p, const char *text) {
    if (!parser_accept(p, text))
        parser_fail(p, "expected '%s'", text);
}

struct token parser_take(struct parser *p, enum token_kind kind, const char *what) {
    if (p->token.kind != kind)
        parser_fail(p, "expected %s", what);
    struct token token = p->token;
    parser_advance(p);
    return token;
}

bool parser_enter(struct parser *p) {
    if (++p->nesting > PARSER_MAX_NESTING)
        parser_fail(p, "nested more than %d deep", PARSER_MAX_NESTING);
    return !p->err;
}

void parser_skip_statement(struct parser *p) {
    while (parser_more(p, ";"))
        parser_advance(p);
}

// primary: INTEGER | WARP_SZ | ( expression ) | (- + ~ !) primary
static uint64_t parse_primary(struct parser *p) {
    uint64_t value = 0;
    if (!parser_enter(p))
        return 0;
    if (parser_accept(p, "-")) {
        value = -parse_primary(p);
    } else if (parser_accept(p, "+")) {
        value = parse_primary(p);
    } else if (parser_accept(p, "~")) {
        value = ~parse_primary(p);
    } else if (parser_accept(p, "!")) {
        value = !parse_primary(p);
    } else if (parser_accept(p, "WARP_SZ")) {
        value = 32;
    } else if (parser_accept(p, "(")) {
        value = (uint64_t)parse_integer(p);
        parser_expect(p, ")");
    } else {
        value = parser_take(p, TOKEN_INTEGER, "a number").bits;
    }
    p->nesting--;
    return value;
}

static int precedence(const struct token *token) {
    if (token->kind != TOKEN_PUNCTUATION)
        return 0;
    switch (token->text[0]) {
    case '|': return 1;
    case '^': return 2;
    case '&': return 3;
    case '<':
    case '>': return token->length == 2 ? 4 : 0;
    case '+':
    case '-': return 5;
    case '*':
    case '/':
    case '%': return 6;
    default: return 0;
    }
}

static uint64_t apply(struct parser *p, char symbol, uint64_t a, uint64_t b) {
    switch (symbol) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return a << (b & 63);
    case '>': return (uint64_t)((int64_t)a >> (b & 63));
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    default: break;
    }
    if (b == 0) {
        parser_fail(p, "division by zero");
        return 0;
    }
    if (symbol == '%')
        return a % b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t parse_binary(struct parser *p, int weakest) {
    uint64_t value = parse_primary(p);
    for (int level; (level = precedence(&p->token)) >= weakest;) {
        char symbol = p->token.text[0];
        parser_advance(p);
        value = apply(p, symbol, value, parse_binary(p, level + 1));
    }
    return value;
}

int64_t parse_integer(struct parser *p) {
    return (int64_t)parse_binary(p, 1);
}

// literal: [-] FLOAT | expression
struct ptx_operand parse_literal(struct parser *p) {
    bool negative = token_is(&p->token, "-");
    struct token number = negative ? lexer_next(p->token.text + 1) : p->token;
    if (number.kind != TOKEN_F32 && number.kind != TOKEN_F64)
        return (struct ptx_operand){.kind = OPERAND_INTEGER, .value = parse_integer(p)};
    p->token = number;
    parser_advance(p);
    bool single = number.kind == TOKEN_F32;
    return (struct ptx_operand){
        .kind = single ? OPERAND_F32 : OPERAND_F64,
        .value = (int64_t)(number.bits ^ (uint64_t)negative << (single ? 31 : 63)),
    };
}
