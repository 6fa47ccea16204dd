// Copies the original's text. Line information is dropped, since sites refer to the original.
#include "gpu/instrument/rewriter.h"
#include "ptx/parse/lexer.h"

void line(struct rewriter *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(r->out, format, arguments);
    va_end(arguments);
    text_add(r->out, "\n");
}

void refuse_kernel(struct job *job, const char *format, ...) {
    struct text reason = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&reason, format, arguments);
    va_end(arguments);
    if (!job->err)
        job->err = err_create(ERR_UNSUPPORTED, "%s", text_string(&reason));
    text_deinit(&reason);
}

const char *register_name(const struct rewriter *r, int32_t reg) {
    return r->function->registers.items[reg].name;
}

unsigned register_bits(const struct rewriter *r, int32_t reg) {
    return 8 * ptx_bytes(r->function->registers.items[reg].type);
}

void put_guard(struct rewriter *r, const struct ptx_insn *insn) {
    if (insn->guard != PTX_NO_REGISTER)
        text_printf(r->out, "@%s%s ", insn->guard_negated ? "!" : "",
                    register_name(r, insn->guard));
}

static const char *end_of(struct token token) {
    return token.text + token.length;
}

static void put_token(struct text *out, struct token token, const char *previous_end) {
    if (token.text != previous_end)
        text_add(out, " ");
    text_append(out, token.text, token.length);
}

void put_symbol_address(struct rewriter *r, const char *result, struct code_symbol symbol) {
    struct checked_code *code = r->job->code;
    size_t index = 0;
    while (index < code->symbols.count &&
           memcmp(&code->symbols.items[index], &symbol, sizeof symbol) != 0)
        index++;
    if (index == code->symbols.count)
        vec_push(&code->symbols, symbol);
    if (symbol.variable && symbol.variable->is_extern)
        refuse_kernel(r->job, "it uses the variable %s, whose definition has no PTX",
                      symbol.variable->name);
    line(r, "ld.const.u64 %s, [" SETTINGS_NAME "+%zu];", result, 8 * (SETTING_COUNT + index));
}

static bool is_replaced(const struct ptx_operand *operand) {
    if (operand->kind != OPERAND_SYMBOL)
        return false;
    const struct ptx_symbol *symbol = operand->symbol;
    return symbol->kind == SYMBOL_FUNCTION ||
           (symbol->variable && is_in_device_memory(symbol->variable));
}

static const struct ptx_operand *find_replaced(const struct ptx_insn *insn) {
    for (unsigned i = 0; i < insn->operand_count; i++) {
        struct ptx_operand_list items = ptx_items(&insn->operands[i]);
        EACH(item, &items)
            if (is_replaced(item))
                return item;
    }
    return NULL;
}

// Constants are read from the original's storage, as global memory.
static void put_mnemonic(struct text *out, const struct ptx_insn *insn, struct token name) {
    const char *word = memmem(name.text, name.length, ".const", strlen(".const"));
    if (!word || insn->row == OP_ISSPACEP) {
        text_append(out, name.text, name.length);
        return;
    }
    text_append(out, name.text, (size_t)(word - name.text));
    text_add(out, insn->row == OP_LD ? ".global.nc" : ".global");
    word += strlen(".const");
    text_append(out, word, (size_t)(end_of(name) - word));
}

// The replaced symbol goes with its offset, since both are in %wc_symbol.
static void put_operands(struct text *out, const struct ptx_insn *insn, const char *at,
                         const struct ptx_operand *replaced) {
    for (struct token token; (token = lexer_next(at)).text < insn->text + insn->text_length;) {
        if (!replaced || !token_is(&token, replaced->symbol->name)) {
            put_token(out, token, at);
            at = end_of(token);
            continue;
        }
        text_add(out, " %wc_symbol");
        for (at = end_of(token); !strchr(",;]}", *(token = lexer_next(at)).text);)
            at = end_of(token);
    }
    text_add(out, ";\n");
}

static void put_plain_insn(struct rewriter *r, const struct ptx_insn *insn, const char *guard) {
    const struct ptx_operand *replaced = find_replaced(insn);
    if (replaced) {
        const struct ptx_symbol *symbol = replaced->symbol;
        put_symbol_address(r, "%wc_symbol",
                           (struct code_symbol){symbol->variable, symbol->function});
        line(r, "add.s64 %%wc_symbol, %%wc_symbol, %ld;", replaced->value);
    }
    text_add(r->out, guard);
    struct token name = lexer_next(insn->text);
    size_t stem = strlen(ptx_ops[insn->row].spelling);
    // The assembler fuses a product with a sum unless it is told how to round, or to debug.
    if (r->is_unoptimised && insn->opcode == OP_MUL && ptx_is_float(insn->types[0]) &&
        !ptx_has(insn, MOD_RANGE(RN, RP)))
        text_printf(r->out, "mul.rn%.*s", (int)(name.length - stem), name.text + stem);
    else
        put_mnemonic(r->out, insn, name);
    put_operands(r->out, insn, end_of(name), replaced);
}

void put_insn(struct rewriter *r, const struct ptx_insn *insn, const char *condition) {
    struct text guard = {0};
    if (condition || insn->guard != PTX_NO_REGISTER)
        text_printf(&guard, "@%s%s ", !condition && insn->guard_negated ? "!" : "",
                    condition ?: register_name(r, insn->guard));
    if (r->filter)
        put_filter_before(r, insn, text_string(&guard));
    put_plain_insn(r, insn, text_string(&guard));
    if (r->filter)
        put_filter_after(r, insn, text_string(&guard));
    text_deinit(&guard);
}

// Copies "( ... )" from `at`, or writes it if it is not there, with more parameters at its end.
static const char *put_parameters(struct text *out, const char *at, const char *more) {
    struct token token = lexer_next(at);
    if (!token_is(&token, "(")) {
        text_printf(out, *more ? "(%s)" : "%s", more);
        return at;
    }
    size_t count = 0;
    for (; token.kind != TOKEN_END && !token_is(&token, ")"); token = lexer_next(at), count++) {
        put_token(out, token, at);
        at = end_of(token);
    }
    text_printf(out, "%s%s)", *more && count > 1 ? ", " : "", more);
    return end_of(token);
}

static const char *put_tuning(struct text *out, const char *at, unsigned registers) {
    struct token token;
    for (bool is_dropped = false;
         (token = lexer_next(at)).kind != TOKEN_END && !token_is(&token, "{"); at = end_of(token)) {
        if (token.kind == TOKEN_DIRECTIVE)
            is_dropped =
                registers && (token_is(&token, ".maxntid") || token_is(&token, ".maxnreg") ||
                              token_is(&token, ".minnctapersm"));
        if (!is_dropped)
            put_token(out, token, at);
    }
    if (registers)
        text_printf(out, " .maxnreg %u", registers);
    return end_of(token);
}

const char *put_header(const struct job *job, const struct ptx_function *function,
                       struct text *out) {
    struct text more = {0};
    text_add(out, function->is_kernel ? ".visible .entry " : ".func ");
    const char *at = end_of(lexer_next(put_parameters(out, function->text, "")));
    if (function->is_kernel) {
        text_add(out, function->name);
        text_printf(&more, ".param .align 8 .b8 __wc_extra[%zu]",
                    offsetof(struct launch_extra, words[job->code->word_count]));
    } else {
        text_printf(out, " __wc_f%u", function->index);
        text_add(&more, ".param .b64 __wc_table, .param .b64 __wc_tag");
    }
    at = put_parameters(out, at, text_string(&more));
    text_deinit(&more);
    return put_tuning(out, at, function->is_kernel ? job->options.registers : 0);
}

// .loc FILE LINE COLUMN [, function_name LABEL[+N], inlined_at FILE LINE COLUMN]
static const char *skip_location(struct token last) {
    for (;;) {
        struct token token = lexer_next(end_of(last));
        if (token.kind != TOKEN_INTEGER && !token_is(&token, ",") && !token_is(&token, "+") &&
            !token_is(&last, ",") && !token_is(&last, "function_name"))
            return end_of(last);
        last = token;
    }
}

const char *put_declarations(struct rewriter *r, const char *at, const char *next_insn) {
    for (;;) {
        struct token token = lexer_next(at);
        if (token.kind == TOKEN_END || token.text == next_insn || token_is(&token, "@") ||
            (token_is(&token, "}") && !r->depth))
            return at;
        if (token_is(&token, ".loc")) {
            at = skip_location(token);
            continue;
        }
        r->depth += (unsigned)token_is(&token, "{") - (unsigned)token_is(&token, "}");
        put_token(r->out, token, at);
        at = end_of(token);
        if (token_is(&token, ".calltargets"))
            refuse_kernel(r->job, "it has a list of call targets");
        if (token_is(&token, ".callprototype")) {
            at = end_of(lexer_next(put_parameters(r->out, at, "")));
            text_add(r->out, " _ ");
            at = put_parameters(r->out, at, ".param .b64 _, .param .b64 _");
        }
        if (token.kind == TOKEN_PUNCTUATION && strchr(";:{}", *token.text))
            text_add(r->out, "\n");
    }
}

const char *insn_end(const struct ptx_insn *insn) {
    return insn->text + insn->text_length + strlen(";");
}

bool follows_directly(const struct ptx_insn *insn) {
    struct token token = lexer_next(insn_end(insn - 1));
    while (token_is(&token, ".loc"))
        token = lexer_next(skip_location(token));
    return token.text == insn->text || token_is(&token, "@");
}
