// Variables with their initialisers, and debug sections.
#include "ptx/literal.h"
#include "ptx/parse/parser.h"

static const uint64_t MAX_VARIABLE_BYTES = (uint64_t)1 << 40;
enum { MAX_ALIGNMENT = 1 << 16, FIRST_LATE_INDEX = 1 << 30 };

static struct ptx_word directive_word(const struct parser *p) {
    if (p->token.kind != TOKEN_DIRECTIVE)
        return (struct ptx_word){0};
    return ptx_lookup_word(p->token.text + 1, p->token.length - 1);
}

bool parser_at_state_space(const struct parser *p) {
    return directive_word(p).space != SPACE_GENERIC;
}

static void append_value(struct ptx_data *data, uint64_t bits, unsigned size) {
    for (unsigned i = 0; i < size; i++, bits >>= 8)
        vec_push(&data->bytes, (uint8_t)bits);
}

// reference: (NAME | generic(NAME) | SECTION) [+ expression]
static struct ptx_relocation parse_reference(struct parser *p) {
    struct ptx_relocation relocation = {.generic = parser_accept(p, "generic")};
    if (relocation.generic)
        parser_expect(p, "(");
    struct token name =
        parser_take(p, p->token.kind == TOKEN_DIRECTIVE ? TOKEN_DIRECTIVE : TOKEN_NAME, "a name");
    relocation.symbol = scope_reference(p, &name);
    if (relocation.generic)
        parser_expect(p, ")");
    if (token_is(&p->token, "+"))
        relocation.addend = parse_integer(p);
    return relocation;
}

// value: literal | reference | BYTE_MASK ( reference )
static void parse_value(struct parser *p, struct ptx_data *data, enum ptx_type type) {
    struct ptx_relocation relocation;
    if (p->token.kind == TOKEN_NAME || p->token.kind == TOKEN_DIRECTIVE) {
        relocation = parse_reference(p);
    } else {
        struct ptx_operand literal = parse_literal(p);
        if (!literal.value || !parser_accept(p, "(")) {
            append_value(data, ptx_literal_bits(&literal, type), ptx_bytes(type));
            return;
        }
        relocation = parse_reference(p);
        relocation.shift = (uint8_t)(__builtin_ctzll((uint64_t)literal.value) / 8);
        parser_expect(p, ")");
    }
    relocation.offset = data->bytes.count;
    relocation.size = (uint8_t)MIN(ptx_bytes(type), sizeof(uint64_t));
    vec_push(&data->relocations, relocation);
    append_value(data, 0, ptx_bytes(type));
}

// initialiser: value | { initialiser, ... }
static void parse_initialiser(struct parser *p, struct ptx_data *data, enum ptx_type type) {
    if (!parser_accept(p, "{")) {
        parse_value(p, data, type);
        return;
    }
    if (!parser_enter(p))
        return;
    while (parser_more(p, "}")) {
        parse_initialiser(p, data, type);
        parser_accept(p, ",");
    }
    p->nesting--;
}

struct declaration {
    struct ptx_variable common;
    enum ptx_type type;
};

// declaration: SPACE (.align N | .attribute(...) | .ptr [SPACE] [.align N] | .vN | TYPE)...
static struct declaration parse_declaration(struct parser *p, bool is_extern) {
    struct declaration d = {.common = {.is_extern = is_extern, .owner = p->function, .size = 1}};
    d.common.space = directive_word(p).space;
    parser_advance(p);
    for (bool pointee = false; p->token.kind == TOKEN_DIRECTIVE;) {
        struct ptx_word word = directive_word(p);
        if (parser_accept(p, ".align")) {
            uint64_t align = parser_take(p, TOKEN_INTEGER, "an alignment").bits;
            if (align > MAX_ALIGNMENT)
                parser_fail(p, "alignment too large");
            d.common.align = pointee ? d.common.align : (uint32_t)align;
        } else if (parser_accept(p, ".attribute")) {
            for (; parser_more(p, ")"); parser_advance(p))
                d.common.is_managed |= token_is(&p->token, ".managed");
        } else if (parser_accept(p, ".ptr")) {
            pointee = true;
        } else if (parser_accept(p, ".texref") || parser_accept(p, ".surfref") ||
                   parser_accept(p, ".samplerref")) {
            d.type = PTX_B64;
        } else {
            d.type = word.type ? word.type : d.type;
            if (word.modifier & (MOD(V2) | MOD(V4)))
                d.common.size = word.modifier == MOD(V2) ? 2 : 4;
            else if (!word.type && !word.space)
                parser_fail(p, "unknown type");
            parser_advance(p);
        }
    }
    if (!d.type)
        parser_fail(p, "expected a type");
    d.common.type = d.type;
    d.common.size *= ptx_bytes(d.type);
    d.common.align = (uint32_t)MAX(MAX(d.common.align, d.common.size), 1);
    return d;
}

// declarator: NAME ([ [expression] ])... [= initialiser]
static struct ptx_variable *parse_declarator(struct parser *p, const struct declaration *d) {
    struct ptx_variable *variable = arena_copy(&p->module->arena, &d->common, sizeof d->common);
    struct token name = parser_take(p, TOKEN_NAME, "a variable's name");
    struct ptx_symbol *symbol = scope_define(p, &name);
    variable->name = symbol->name;
    variable->index = (uint32_t)(p->is_late ? FIRST_LATE_INDEX + p->function->variables.count
                                            : p->module->variables.count);
    if (!p->is_late)
        vec_push(&p->module->variables, variable);
    if (p->function)
        vec_push(&p->function->variables, variable);
    if (!symbol->variable || !variable->is_extern)
        *symbol = (struct ptx_symbol){symbol->name, SYMBOL_VARIABLE, .variable = variable,
                                      .linkage = p->function ? LINKAGE_PRIVATE : p->linkage};
    while (parser_accept(p, "[")) {
        uint64_t count = token_is(&p->token, "]") ? 0 : (uint64_t)parse_integer(p);
        if (__builtin_mul_overflow(variable->size, count, &variable->size) ||
            variable->size > MAX_VARIABLE_BYTES)
            parser_fail(p, "an array is larger than 1 TiB");
        parser_expect(p, "]");
    }
    // MLIR, as in JAX, makes dynamic shared memory an empty array, which LLVM prints as one byte.
    if (variable->space == SPACE_SHARED && starts_with(variable->name, "__dynamic_shmem__")) {
        variable->is_extern = true;
        variable->size = 0;
    }
    if (parser_accept(p, "=")) {
        parse_initialiser(p, &variable->initial, d->type);
        if (variable->size && variable->initial.bytes.count > variable->size)
            parser_fail(p, "too many values for '%s'", variable->name);
        variable->size = MAX(variable->size, variable->initial.bytes.count);
    }
    return variable;
}

struct ptx_variable *parse_variable(struct parser *p, bool is_extern) {
    struct declaration declaration = parse_declaration(p, is_extern);
    return parse_declarator(p, &declaration);
}

void parse_variables(struct parser *p, bool is_extern) {
    struct declaration declaration = parse_declaration(p, is_extern);
    do
        parse_declarator(p, &declaration);
    while (parser_accept(p, ","));
    parser_expect(p, ";");
}

// Nearly all of a -G module's DWARF is lines like `.b8 7` or `.b8 1,2`, in millions. This takes
// any run of them far faster than tokens would.
static void parse_plain_bytes(struct parser *p, struct ptx_data *section) {
    const char *line = p->token.text;
    while (starts_with(line, ".b8 ")) {
        size_t before = section->bytes.count;
        const char *at = line + strlen(".b8"), *digits = NULL;
        do {
            unsigned value = 0;
            for (digits = ++at; *at >= '0' && *at <= '9' && (at == digits || value); at++)
                value = 10 * value + (unsigned)(*at - '0');
            vec_push(&section->bytes, (uint8_t)value);
        } while (at > digits && *at == ',');
        if (at == digits || at[0] != '\n' || at[1] != '.') {
            section->bytes.count = before;
            break;
        }
        line = at + 1;
    }
    if (line != p->token.text)
        p->token = lexer_next(line);
}

// section: .section NAME { (LABEL: | TYPE value, ...)... }
void parse_section(struct parser *p) {
    struct token name = parser_take(p, TOKEN_DIRECTIVE, "a section's name");
    if (p->is_lazy && token_is(&name, ".debug_loc") && parser_skip_braces(p))
        return;
    void **place = map_place(&p->module->sections, name.text, name.length);
    if (!*place)
        *place = ARENA_NEW(&p->module->arena, struct ptx_data);
    struct ptx_data *section = *place;
    parser_expect(p, "{");
    for (parse_plain_bytes(p, section); parser_more(p, "}"); parse_plain_bytes(p, section)) {
        enum ptx_type type = directive_word(p).type;
        if (type) {
            parser_advance(p);
            do
                parse_value(p, section, type);
            while (parser_accept(p, ","));
            continue;
        }
        struct token label = parser_take(p, TOKEN_NAME, "a label or data");
        struct ptx_symbol *symbol = scope_define(p, &label);
        *symbol = (struct ptx_symbol){symbol->name, SYMBOL_LABEL, .section = section,
                                      .position = section->bytes.count};
        parser_expect(p, ":");
    }
}
