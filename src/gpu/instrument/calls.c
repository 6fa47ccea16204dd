// Calls. Every function takes two more arguments, the table and a tag, since only the kernel can
// read the launch's parameters, and shared memory may have no byte to spare.
#include "gpu/instrument/rewriter.h"
#include "ptx/parse/lexer.h"

uint32_t add_site(struct rewriter *r, struct code_site site) {
    site.function = r->function;
    vec_push(&r->job->code->sites, site);
    if (r->job->code->sites.count > MAX_SITES)
        refuse_kernel(r->job, "it has more than %s accesses", GROUPED(MAX_SITES));
    return (uint32_t)r->job->code->sites.count - 1;
}

void put_context(struct rewriter *r) {
    if (!r->function->is_kernel) {
        line(r, "ld.param.u64 %%wc_table, [__wc_table];\nld.param.u64 %%wc_tag, [__wc_tag];");
        return;
    }
    line(r, "ld.param.u64 %%wc_table, [__wc_extra];\nld.param.u64 %%wc_tag, [__wc_extra+8];");
    if (r->job->options.is_for_graph)
        line(r, "ld.global.nc.u64 %%wc_table, [%%wc_table];");
}

void put_support_call(struct rewriter *r, const char *name, const char *const *arguments,
                      const char *const *results) {
    size_t count = 0, result_count = 0;
    r->job->code->uses_table |= !strcmp(name, "find") || !strcmp(name, "check");
    while (results && results[result_count])
        result_count++;
    line(r, "{");
    for (; arguments[count]; count++)
        line(r, ".param .b64 __wc_in%zu;\nst.param.b64 [__wc_in%zu], %s;", count, count,
             arguments[count]);
    if (result_count)
        line(r, ".param .align 8 .b8 __wc_out[%zu];", 8 * result_count);
    text_printf(r->out, "call %s__wc_%s, (", result_count ? "(__wc_out), " : "", name);
    for (size_t i = 0; i < count; i++)
        text_printf(r->out, "%s__wc_in%zu", i ? ", " : "", i);
    line(r, ");");
    for (size_t i = 0; i < result_count; i++)
        line(r, "ld.param.b64 %s, [__wc_out+%zu];", results[i], 8 * i);
    line(r, "}");
}

bool is_heap_function(const char *name) {
    return !strcmp(name, "malloc") || !strcmp(name, "free") ||
           !strcmp(name, "__nv_aligned_device_malloc");
}

// A pointer holds the address of the original function, and the call must reach the checked one.
static void put_translation(struct rewriter *r, const char *pointer) {
    line(r, "mov.u64 %%wc_a, %s;", pointer);
    EACH(target, &r->job->targets) {
        put_symbol_address(r, "%wc_b", (struct code_symbol){.function = *target});
        line(r, "mov.u64 %%wc_e, __wc_f%u;", (*target)->index);
        line(r, "setp.eq.u64 %%wc_p, %s, %%wc_b;\nselp.u64 %%wc_a, %%wc_e, %%wc_a, %%wc_p;",
             pointer);
    }
}

// Writes a list of a call's results or arguments, and returns the token after it.
static struct token put_list(struct text *out, struct token token, const char *more) {
    size_t count = 0;
    text_add(out, "(");
    if (token_is(&token, "(")) {
        while (token = lexer_next(token.text + token.length), !strchr(");", *token.text)) {
            text_append(out, token.text, token.length);
            count++;
        }
        token = lexer_next(token.text + token.length);
    }
    text_printf(out, "%s%s)", count && *more ? "," : "", more);
    return token_is(&token, ",") ? lexer_next(token.text + token.length) : token;
}

// call [(results),] callee [, (arguments)] [, prototype]
static void put_call_text(struct rewriter *r, const struct ptx_insn *insn, const char *callee) {
    struct token token = lexer_next(insn->text);
    put_guard(r, insn);
    text_printf(r->out, "%.*s ", (int)token.length, token.text);
    token = lexer_next(token.text + token.length);
    if (token_is(&token, "(")) {
        token = put_list(r->out, token, "");
        text_add(r->out, ", ");
    }
    token = lexer_next(token.text + token.length);
    if (token_is(&token, ","))
        token = lexer_next(token.text + token.length);
    text_printf(r->out, "%s, ", callee);
    token = put_list(r->out, token, "__wc_in0,__wc_in1");
    if (token.kind == TOKEN_NAME)
        text_printf(r->out, ", %.*s", (int)token.length, token.text);
    line(r, ";");
}

// The library's functions have wrappers in support.ptx and heap.ptx.
static enum site_kind name_callee(struct rewriter *r, const struct ptx_operand *callee,
                                  struct text *name) {
    if (callee->kind == OPERAND_REGISTER) {
        put_translation(r, register_name(r, callee->reg));
        text_add(name, "%wc_a");
        return SITE_CALL;
    }
    const struct ptx_symbol *symbol = callee->symbol;
    if (symbol->kind == SYMBOL_FUNCTION && symbol->function->has_body) {
        text_printf(name, "__wc_f%u", symbol->function->index);
        return SITE_CALL;
    }
    text_printf(name, "__wc_%s", symbol->name);
    if (!strcmp(symbol->name, "__assertfail"))
        return SITE_ASSERT;
    r->job->code->uses_heap |= is_heap_function(symbol->name);
    if (!is_heap_function(symbol->name) && strcmp(symbol->name, "vprintf") != 0)
        refuse_kernel(r->job, "it calls %s, which has no PTX", symbol->name);
    r->job->code->uses_table |= is_heap_function(symbol->name);
    return strcmp(symbol->name, "free") != 0 ? SITE_CALL : SITE_FREE;
}

void put_call(struct rewriter *r, const struct ptx_insn *insn) {
    struct text name = {0};
    enum site_kind kind = name_callee(r, &insn->operands[1], &name);
    if (r->filter && !is_pure_call(insn)) {
        put_guard(r, insn);
        line(r, "mov.pred %%wc_odd, 1;");
    }
    put_context(r);
    if (kind == SITE_CALL)
        put_path_step(r, insn);
    else
        line(r, "or.b64 %%wc_tag, %%wc_tag, %u;",
             add_site(r, (struct code_site){kind, .insn = insn}));
    line(r, "{\n.param .b64 __wc_in0;\nst.param.b64 [__wc_in0], %%wc_table;\n"
            ".param .b64 __wc_in1;\nst.param.b64 [__wc_in1], %%wc_tag;");
    put_call_text(r, insn, text_string(&name));
    line(r, "}");
    text_deinit(&name);
}

void put_trap(struct rewriter *r, const struct ptx_insn *insn) {
    uint32_t past = r->job->label_count++;
    if (insn->guard != PTX_NO_REGISTER)
        line(r, "@%s%s bra $wc_past%u;", insn->guard_negated ? "" : "!",
             register_name(r, insn->guard), past);
    put_context(r);
    line(r, "or.b64 %%wc_tag, %%wc_tag, %u;\nmov.u64 %%wc_a, 0;",
         add_site(r, (struct code_site){SITE_TRAP, .insn = insn}));
    put_support_call(r, "report_last", (const char *[]){"%wc_a", "%wc_tag", NULL}, NULL);
    put_insn(r, insn, NULL);
    if (insn->guard != PTX_NO_REGISTER)
        line(r, "$wc_past%u:", past);
}
