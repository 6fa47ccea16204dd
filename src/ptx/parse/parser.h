// parser.h: the state and helpers shared by the parts of the PTX parser. Private to this folder.
//
// The first error is kept and turns every later token into the end of input, so grammar functions
// need no error paths: their loops just end.
#pragma once

#include "ptx/module.h"
#include "ptx/parse/lexer.h"

enum { PARSER_MAX_NESTING = 200 };

// A declaration such as `.reg .b32 %r<9>`; the registers are numbered when first used.
struct register_family {
    enum ptx_type type;
    uint64_t count; // 0 for a single register
};

struct scope {
    struct scope *outer;
    struct map symbols, families, registers;
    VEC(struct ptx_symbol *) labels; // mentioned here but perhaps defined later or further out
};

struct parser {
    struct ptx_module *module;
    struct token token;
    struct err *err;
    unsigned nesting;
    bool is_lazy, is_late;    // it defers bodies; it is in one that was deferred
    enum ptx_linkage linkage; // of the top-level statement being parsed
    struct ptx_function *function;
    struct scope *scope;
    const struct ptx_location *location;
    struct map locations; // the latest .loc at each place, for `inlined_at` to refer to
    bool unknown_operand; // the instruction being parsed has an operand that we do not model
};

// parser.c
void parser_fail(struct parser *p, const char *format, ...) PRINTF_LIKE(2);
void parser_refuse_directive(struct parser *p);
void parser_advance(struct parser *p);
bool parser_accept(struct parser *p, const char *text);
void parser_expect(struct parser *p, const char *text);
struct token parser_take(struct parser *p, enum token_kind kind, const char *what);
bool parser_enter(
    struct parser *p); // counts one level of nesting; false, with an error, if too deep
void parser_skip_statement(struct parser *p);
int64_t parse_integer(struct parser *p);
struct ptx_operand parse_literal(struct parser *p);

// scope.c
void scope_open(struct parser *p);
void scope_close(struct parser *p);
struct ptx_symbol *scope_define(struct parser *p, const struct token *name);
struct ptx_symbol *scope_reference(struct parser *p, const struct token *name);
void scope_declare_registers(struct parser *p, const struct token *name,
                             struct register_family family);
int32_t scope_find_register(struct parser *p, const char *name, size_t length);

// data.c
struct ptx_variable *parse_variable(struct parser *p, bool is_extern);
void parse_variables(struct parser *p, bool is_extern);
void parse_section(struct parser *p);
bool parser_at_state_space(const struct parser *p);

// function.c
void parse_function(struct parser *p, bool is_kernel);
void parse_late_body(struct parser *p);

// deferred.c
// Parses only the storage directives in them. Returns false if the rest cannot be left for later.
bool parser_skip_braces(struct parser *p);
bool parser_is_storage_directive(const char *text);

// instruction.c
void parse_instruction(struct parser *p);

static inline bool parser_more(struct parser *p, const char *closer) {
    if (p->token.kind == TOKEN_END)
        parser_fail(p, "expected '%s'", closer);
    return !p->err && !parser_accept(p, closer);
}
