// Function bodies that are stepped over at first, and parsed when a kernel that is used needs them.
#include "ptx/parse/parser.h"

typedef VEC(struct ptx_function *) function_list;

typedef VEC(const char *) place_list;

// Such variables are given their addresses when the module is loaded, so they cannot wait.
bool parser_is_storage_directive(const char *text) {
    return starts_with(text, ".shared") || starts_with(text, ".global") ||
           starts_with(text, ".const");
}

static bool is_plain_declaration(const char *start) {
    const char *before = start - 1;
    while (*before == ' ' || *before == '\t')
        before--;
    return *before == '\n' && start[strcspn(start, "=;\n")] == ';';
}

// Just after the brace that closes the one before `at`; NULL if the text in between must be parsed.
static const char *skip_braces(const char *at, place_list *declarations) {
    for (size_t depth = 1; depth;) {
        at += strcspn(at, "{}./\"");
        if (!*at)
            return NULL;
        if (*at == '.' && parser_is_storage_directive(at) && strchr(" \t\r\n;:{}/", at[-1])) {
            if (depth > 1 || !is_plain_declaration(at))
                return NULL;
            vec_push(declarations, at);
        }
        if (*at == '"' || (*at == '/' && (at[1] == '/' || at[1] == '*'))) {
            struct token next = lexer_next(at);
            at = next.text + (*at == '"' ? next.length : 0);
        } else {
            depth += (size_t)((*at == '{') - (*at == '}'));
            at++;
        }
    }
    return at;
}

bool parser_skip_braces(struct parser *p) {
    place_list declarations = {0};
    const char *end =
        token_is(&p->token, "{") ? skip_braces(p->token.text + 1, &declarations) : NULL;
    for (size_t i = 0; end && !p->err && i < declarations.count; i++) {
        p->token = lexer_next(declarations.items[i]);
        parse_variables(p, false);
    }
    if (end && !p->err)
        p->token = lexer_next(end);
    vec_deinit(&declarations);
    return end;
}

static struct err *parse_body(struct ptx_function *function) {
    struct parser parser = {(struct ptx_module *)function->unit,
                            lexer_next(function->unparsed_body), .function = function,
                            .is_late = true};
    function->unparsed_body = NULL;
    parse_late_body(&parser);
    return parser.err;
}

static void reach(function_list *work, struct ptx_function *function) {
    if (function->is_deferred)
        vec_push(work, function);
    function->is_deferred = false;
}

static void reach_symbol(function_list *work, const struct ptx_symbol *symbol) {
    if (symbol->kind == SYMBOL_FUNCTION)
        reach(work, symbol->function);
}

static void follow(struct ptx_module *module, function_list *work) {

    while (work->count && !module->late_error) {
        struct ptx_function *function = vec_pop(work);
        if (function->unparsed_body)
            module->late_error = parse_body(function);
        EACH(insn, &function->insns) {
            for (unsigned i = 0; i < insn->operand_count; i++) {
                struct ptx_operand_list items = ptx_items(&insn->operands[i]);
                EACH(item, &items)
                    if (item->kind == OPERAND_SYMBOL)
                        reach_symbol(work, item->symbol);
            }
        }
    }
    vec_deinit(work);
}

bool ptx_require_function(struct ptx_module *module, struct ptx_function *function) {
    function_list work = {0};
    reach(&work, function);
    follow(module, &work);
    return !module->late_error;
}

void ptx_require_initial_values(struct ptx_module *module) {
    function_list work = {0};
    EACH(variable, &module->variables)
        EACH(relocation, &(*variable)->initial.relocations)
            reach_symbol(&work, relocation->symbol);
    follow(module, &work);
}
