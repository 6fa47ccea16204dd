// Functions: their signatures, and the statements of their bodies.
#include "base/text.h"
#include "ptx/inlining.h"
#include "ptx/parse/parser.h"

// So that offsets in a frame fit in 32 bits.
enum { MAX_INSTRUCTIONS = 2000000 };

// registers: .reg [.vN] TYPE NAME[<N>], ...
static void parse_registers(struct parser *p, bool in_signature) {
    struct register_family family = {0};
    bool is_vector = parser_accept(p, ".v2") || parser_accept(p, ".v4");
    struct token type = parser_take(p, TOKEN_DIRECTIVE, "a type");
    // Registers of no type make the instructions that use them unknown.
    if (!p->err && !is_vector && !in_signature)
        family.type = ptx_lookup_word(type.text + 1, type.length - 1).type;
    do {
        struct token name = parser_take(p, TOKEN_NAME, "a register's name");
        family.count = 0;
        if (parser_accept(p, "<")) {
            family.count = parser_take(p, TOKEN_INTEGER, "a count").bits;
            parser_expect(p, ">");
        }
        if (!p->err)
            scope_declare_registers(p, &name, family);
    } while (!in_signature && parser_accept(p, ","));
}

struct place {
    uint32_t file, line, column;
};

static struct place parse_place(struct parser *p) {
    struct place place;
    place.file = (uint32_t)parser_take(p, TOKEN_INTEGER, "a file number").bits;
    place.line = (uint32_t)parser_take(p, TOKEN_INTEGER, "a line").bits;
    place.column = (uint32_t)parser_take(p, TOKEN_INTEGER, "a column").bits;
    return place;
}

static struct ptx_location *location_create(struct parser *p, struct place place) {
    struct ptx_location location = {place.file, place.line, place.column, NULL, 0, NULL};
    return arena_copy(&p->module->arena, &location, sizeof location);
}

// location: .loc FILE LINE COLUMN [, function_name LABEL[+N], inlined_at FILE LINE COLUMN]
static void parse_location(struct parser *p) {
    struct place place = parse_place(p);
    struct ptx_location *location = location_create(p, place);
    if (parser_accept(p, ",")) {
        parser_expect(p, "function_name");
        struct token label = p->token;
        parser_advance(p);
        struct scope *scope = p->scope;
        p->scope = NULL; // the label is in a section, at module level
        location->function_name = scope_reference(p, &label);
        p->scope = scope;
        if (token_is(&p->token, "+"))
            location->name_offset = parse_integer(p);
        parser_expect(p, ",");
        parser_expect(p, "inlined_at");
        struct place call = parse_place(p);
        location->caller = map_get(&p->locations, &call, sizeof call);
        if (!location->caller)
            location->caller = location_create(p, call);
    }
    *map_place(&p->locations, &place, sizeof place) = location;
    p->location = location;
}

// label: NAME : [.branchtargets NAME, ... ; | .callprototype ... ; | .calltargets ... ;]
static void parse_label(struct parser *p) {
    struct token name = parser_take(p, TOKEN_NAME, "a label");
    struct ptx_symbol *label = scope_define(p, &name);
    label->kind = SYMBOL_LABEL;
    label->function = p->function;
    label->position = p->function->insns.count;
    parser_expect(p, ":");
    if (parser_accept(p, ".callprototype") || parser_accept(p, ".calltargets")) {
        parser_skip_statement(p);
    } else if (parser_accept(p, ".branchtargets")) {
        while (parser_more(p, ";")) {
            struct token target = parser_take(p, TOKEN_NAME, "a label");
            vec_push(&label->targets, scope_reference(p, &target));
            parser_accept(p, ",");
        }
    }
}

static bool at_label(const struct parser *p) {
    if (p->token.kind != TOKEN_NAME || memchr(p->token.text, '.', p->token.length))
        return false;
    struct token next = lexer_next(p->token.text + p->token.length);
    return token_is(&next, ":");
}

static void parse_statements(struct parser *p) {
    while (parser_more(p, "}")) {
        if (parser_accept(p, "{")) {
            scope_open(p);
            parse_statements(p);
            scope_close(p);
        } else if (parser_accept(p, ".loc")) {
            parse_location(p);
        } else if (parser_accept(p, ".reg")) {
            parse_registers(p, false);
            parser_expect(p, ";");
        } else if (parser_accept(p, ".pragma") || token_is(&p->token, ";") ||
                   (p->is_late && parser_is_storage_directive(p->token.text))) {
            parser_skip_statement(p);
        } else if (parser_at_state_space(p)) {
            parse_variables(p, false);
        } else if (at_label(p)) {
            parse_label(p);
        } else if (p->token.kind == TOKEN_DIRECTIVE) {
            parser_refuse_directive(p);
        } else {
            parse_instruction(p);
            if (p->function->insns.count > MAX_INSTRUCTIONS ||
                p->function->registers.count > MAX_INSTRUCTIONS)
                parser_fail(p, "a function has more than %s instructions or registers; split it",
                            GROUPED(MAX_INSTRUCTIONS));
        }
    }
}

static void parse_body(struct parser *p) {
    parser_expect(p, "{");
    parse_statements(p);
    untangle_inlined_calls(p->function);
    map_deinit(&p->locations);
}

// parameters: ( (variable | registers), ... )
static void parse_parameters(struct parser *p, bool are_results) {
    while (parser_more(p, ")")) {
        if (parser_accept(p, ".reg")) {
            parse_registers(p, true);
        } else {
            if (!token_is(&p->token, ".param"))
                parser_fail(p, "expected a parameter");
            struct ptx_variable *variable = parse_variable(p, false);
            variable->is_signature = true;
            vec_push(are_results ? &p->function->results : &p->function->parameters, variable);
        }
        parser_accept(p, ",");
    }
}

// The others change nothing that a program can see, unless it breaks their promise.
static bool is_known_tuning(const struct token *directive) {
    static const char *const NAMES[] = {".maxntid",
                                        ".reqntid",
                                        ".reqnctapercluster",
                                        ".explicitcluster",
                                        ".blocksareclusters",
                                        ".maxclusterrank",
                                        ".maxnreg",
                                        ".minnctapersm",
                                        ".maxnctapersm",
                                        ".minperctamemory",
                                        ".noreturn",
                                        ".abi_preserve",
                                        ".abi_preserve_control",
                                        ".language"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (token_is(directive, NAMES[i]))
            return true;
    return false;
}

// tuning: DIRECTIVE [(N | STRING), ...]
static void parse_tuning(struct parser *p) {
    struct ptx_function *function = p->function;
    if (parser_accept(p, ".pragma")) {
        parser_skip_statement(p);
        return;
    }
    if (!is_known_tuning(&p->token))
        parser_refuse_directive(p);
    struct token directive = parser_take(p, TOKEN_DIRECTIVE, "a directive");
    uint32_t sizes[3] = {1, 1, 1};
    for (unsigned axis = 0; p->token.kind == TOKEN_INTEGER || p->token.kind == TOKEN_STRING;
         axis++) {
        if (axis < 3 && p->token.kind == TOKEN_INTEGER)
            sizes[axis] = (uint32_t)parse_integer(p);
        else
            parser_advance(p);
        parser_accept(p, ",");
    }
    if (token_is(&directive, ".maxntid"))
        function->max_threads = sizes[0] * sizes[1] * sizes[2];
    if (token_is(&directive, ".reqntid"))
        memcpy(function->required_block, sizes, sizeof sizes);
    if (token_is(&directive, ".reqnctapercluster"))
        memcpy(function->required_cluster, sizes, sizeof sizes);
    if (token_is(&directive, ".maxclusterrank"))
        function->max_cluster_size = sizes[0];
    function->needs_cluster |= token_is(&directive, ".explicitcluster");
    function->counts_clusters |= token_is(&directive, ".blocksareclusters");
}

static void name_function(struct parser *p) {
    struct token name = parser_take(p, TOKEN_NAME, "a function's name");
    struct scope *scope = p->scope;
    p->scope = NULL;
    struct ptx_symbol *symbol = scope_define(p, &name);
    p->scope = scope;
    p->function->name = symbol->name;
    if (!symbol->function || !symbol->function->has_body)
        *symbol = (struct ptx_symbol){symbol->name, SYMBOL_FUNCTION, .function = p->function,
                                      .linkage = p->linkage};
}

// function: (.entry | .func [parameters]) NAME [parameters] tuning... (; | { statements })
void parse_function(struct parser *p, bool is_kernel) {
    struct ptx_function *function = ARENA_NEW(&p->module->arena, struct ptx_function);
    function->text = p->token.text;
    function->unit = p->module;
    function->is_kernel = is_kernel;
    function->index = (uint32_t)p->module->functions.count;
    vec_push(&p->module->functions, function);
    p->function = function;
    p->location = NULL;
    scope_open(p);
    if (parser_accept(p, "("))
        parse_parameters(p, true);
    name_function(p);
    if (parser_accept(p, "("))
        parse_parameters(p, false);
    while (p->token.kind == TOKEN_DIRECTIVE)
        parse_tuning(p);
    function->has_body = !parser_accept(p, ";");
    function->is_deferred = p->is_lazy;
    const char *body = p->token.text;
    if (function->has_body && p->is_lazy && !p->scope->families.count && parser_skip_braces(p))
        function->unparsed_body = body;
    else if (function->has_body)
        parse_body(p);
    scope_close(p);
    p->function = NULL;
}

void parse_late_body(struct parser *p) {
    scope_open(p);
    EACH(variable, &p->function->variables) {
        const char *name = (*variable)->name;
        struct ptx_symbol *symbol =
            scope_define(p, &(struct token){.text = name, .length = strlen(name)});
        *symbol = (struct ptx_symbol){symbol->name, SYMBOL_VARIABLE, .variable = *variable};
    }
    parse_body(p);
    scope_close(p);
}
