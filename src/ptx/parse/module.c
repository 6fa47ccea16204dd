// The top level of a module.
#include "ptx/parse/parser.h"

// version: .version MAJOR.MINOR
static void parse_version(struct parser *p) {
    parser_expect(p, ".version");
    struct token version = parser_take(p, TOKEN_F64, "a version");
    if (p->err)
        return;
    char *dot = NULL;
    p->module->major = (unsigned)strtoul(version.text, &dot, 10);
    p->module->minor = (unsigned)strtoul(dot + 1, NULL, 10);
    if (p->module->major > PTX_NEWEST_MAJOR)
        p->err =
            err_create(ERR_UNSUPPORTED,
                       "PTX %u.%u comes from a CUDA toolkit that is newer than this warpcheck; "
                       "build with CUDA 13, or update warpcheck",
                       p->module->major, p->module->minor);
}

static void parse_target(struct parser *p) {
    do {
        struct token name = parser_take(p, TOKEN_NAME, "a target");
        if (starts_with(name.text, "sm_"))
            p->module->architecture = (unsigned)strtoul(name.text + strlen("sm_"), NULL, 10);
    } while (parser_accept(p, ","));
}

static char *unquote(struct arena *arena, const struct token *string) {
    char *text = arena_alloc(arena, string->length + 1), *to = text;
    for (const char *at = string->text + 1, *end = at + string->length - 2; at < end;) {
        if (*at != '\\') {
            *to++ = *at++;
        } else if (at[1] >= '0' && at[1] <= '3' && at + 4 <= end) {
            *to++ = (char)((at[1] - '0') * 64 + (at[2] - '0') * 8 + at[3] - '0');
            at += 4;
        } else {
            *to++ = at[1];
            at += 2;
        }
    }
    return text;
}

// file: .file NUMBER ["DIRECTORY"] "NAME" [, TIME, SIZE]
static void parse_file(struct parser *p) {
    struct arena *arena = &p->module->arena;
    struct ptx_file file = {.number = (uint32_t)parse_integer(p)};
    struct token name = parser_take(p, TOKEN_STRING, "a file name");
    if (p->err)
        return;
    file.path = unquote(arena, &name);
    if (p->token.kind == TOKEN_STRING) {
        const char *rest = unquote(arena, &p->token);
        file.path = rest[0] == '/' ? rest : arena_printf(arena, "%s/%s", file.path, rest);
        parser_advance(p);
    }
    while (parser_accept(p, ","))
        parse_integer(p);
    vec_push(&p->module->files, file);
}

// alias: .alias NAME, FUNCTION ;
static void parse_alias(struct parser *p) {
    struct token name = parser_take(p, TOKEN_NAME, "a name");
    parser_expect(p, ",");
    const struct ptx_symbol *target = scope_reference(p, &p->token);
    if (target->kind != SYMBOL_FUNCTION)
        parser_fail(p, "expected a function");
    struct ptx_symbol *alias = scope_define(p, &name);
    *alias = (struct ptx_symbol){alias->name, SYMBOL_FUNCTION, .function = target->function,
                                 .linkage = alias->linkage};
    parser_skip_statement(p);
}

static void parse_top_level(struct parser *p) {
    bool is_extern = parser_accept(p, ".extern");
    p->linkage = parser_accept(p, ".visible")  ? LINKAGE_VISIBLE
                 : parser_accept(p, ".weak")   ? LINKAGE_WEAK
                 : parser_accept(p, ".common") ? LINKAGE_COMMON
                                               : LINKAGE_PRIVATE;
    if (parser_accept(p, ".entry")) {
        parse_function(p, true);
    } else if (parser_accept(p, ".func")) {
        parse_function(p, false);
    } else if (parser_at_state_space(p)) {
        parse_variables(p, is_extern);
    } else if (parser_accept(p, ".target")) {
        parse_target(p);
    } else if (parser_accept(p, ".address_size")) {
        if (!parser_accept(p, "64"))
            parser_fail(p, "only 64-bit addresses are supported");
    } else if (parser_accept(p, ".file")) {
        parse_file(p);
    } else if (parser_accept(p, ".section")) {
        parse_section(p);
    } else if (parser_accept(p, ".alias")) {
        parse_alias(p);
    } else if (parser_accept(p, ".pragma")) {
        parser_skip_statement(p);
    } else if (p->token.kind == TOKEN_DIRECTIVE) {
        parser_refuse_directive(p);
    } else {
        parser_fail(p, "expected a directive");
    }
}

static struct err *parse(const char *text, size_t length, bool is_lazy, struct ptx_module **ret) {
    struct ptx_module *module = NEW(struct ptx_module);
    module->text = arena_strndup(&module->arena, text, length);
    vec_push(&module->units, module);
    struct parser parser = {
        .module = module, .token = lexer_next(module->text), .is_lazy = is_lazy};
    parse_version(&parser);
    while (!parser.err && parser.token.kind != TOKEN_END)
        parse_top_level(&parser);
    if (parser.err)
        ptx_module_destroy(module);
    else
        *ret = module;
    return parser.err;
}

struct err *ptx_parse(const char *text, size_t length, struct ptx_module **ret) {
    return parse(text, length, false, ret);
}

struct err *ptx_parse_lazily(const char *text, size_t length, struct ptx_module **ret) {
    return parse(text, length, true, ret);
}
