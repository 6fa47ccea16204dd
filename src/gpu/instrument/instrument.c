#include "gpu/instrument/instrument.h"

#include "gpu/instrument/rewriter.h"
#include "ptx/parse/lexer.h"

enum { MAX_PARAMETER_BYTES = 4096 };
enum { MAX_FRUGAL_ACCESSES = 128, MAX_COMPACT_ACCESSES = 768, MAX_MATRIX_CHECKS = 128 };
enum { MAX_LIGHT_CALL_ACCESSES = 512 }; // past which a first try would most likely be wasted
enum { OLDEST_VERSION = 78, OLDEST_ARCHITECTURE = 70 }; // that support.ptx can be written in

extern const char support_ptx[], lookup_ptx[], heap_ptx[], suspects_ptx[], cells_ptx[];

static void put_matrix_access(struct rewriter *r, const struct ptx_insn *insn) {
    if (r->job->form != FORM_ENDS && r->job->matrix_checks++ < MAX_MATRIX_CHECKS) {
        put_checked_insn(r, insn);
    } else {
        put_insn(r, insn, NULL);
        note_unchecked(r->job->code, insn);
    }
}

static void put_statements(struct rewriter *r, const char *at) {
    const struct ptx_function *function = r->function;
    for (size_t i = 0; i < function->insns.count; i++) {
        const struct ptx_insn *insn = &function->insns.items[i];
        struct use uses[MAX_USES];
        put_declarations(r, at, insn->text);
        if (!i && r->filter && r->job->options.keeps_cells)
            put_unwritten_start(r);
        if (insn->opcode == OP_RET || insn->opcode == OP_EXIT)
            put_product_report(r);
        if (insn->opcode == OP_CALL) {
            put_call(r, insn);
        } else if (insn->opcode == OP_SETMAXNREG) {
            // Only a hint. Beside our calls the assembler ignores it, fails or even crashes.
        } else if (insn->opcode == OP_TRAP) {
            put_trap(r, insn);
        } else if (ptx_ops[insn->opcode].unit == UNIT_BULK && !is_passed_through(insn)) {
            put_bulk_insn(r, insn);
        } else if (ptx_ops[insn->opcode].addressing == ADDRESSING_DESCRIPTOR) {
            put_product(r, insn);
        } else if (find_checked_uses(r, insn, uses) && uses->is_collective) {
            put_matrix_access(r, insn);
        } else if (find_checked_uses(r, insn, uses)) {
            insn = put_run(r, insn);
            i = (size_t)(insn - function->insns.items);
        } else {
            put_insn(r, insn, NULL);
            put_bounds_update(r, insn);
            put_meeting_after(r, insn);
            if (is_passed_through(insn))
                note_unchecked(r->job->code, insn);
        }
        at = insn_end(insn);
    }
    put_declarations(r, at, NULL);
    put_product_report(r);
    if (r->filter)
        put_filter_end(r);
    line(r, "ret;");
}

static void put_registers(struct rewriter *r) {
    size_t count = r->function->registers.count + 1;
    line(r, ".reg .pred %%wc_p, %%wc_q, %%wc_ok, %%wc_bad;");
    line(r, ".reg .b32 %%wc_s, %%wc_v, %%wc_w, %%wc_lanes, %%wc_strict<%zu>;", count);
    line(r, ".reg .b64 %%wc_a, %%wc_b, %%wc_e, %%wc_t, %%wc_symbol, %%wc_zero, %%wc_table, "
            "%%wc_tag, %%SP_wc;");
    line(r, ".reg .b32 %%wc_size, %%wc_firm, %%wc_format, %%wc_last, %%wc_site, %%wc_start;");
    line(r, ".reg .b64 %%wc_map, %%wc_pointer, %%wc_low, %%wc_high;");
    if (r->has_products)
        line(r, "mov.u32 %%wc_site, 0;\nmov.u32 %%wc_start, 0;");
    line(r, ".reg .b32 %%wc_from<%d>, %%wc_to<%d>;", MAX_GROUPS + MAX_USES, MAX_GROUPS + MAX_USES);
    line(r, ".reg .b64 %%wc_base<%zu>, %%wc_end<%zu>;", count, count);
    for (size_t reg = 0; reg < r->function->registers.count; reg++)
        if (r->needs_bounds[reg])
            line(r, "mov.u64 %%wc_base%zu, 0;\nmov.u64 %%wc_end%zu, 0;\nmov.u32 %%wc_strict%zu, 0;",
                 reg, reg, reg);
}

bool is_unoptimised(const struct ptx_function *function) {
    struct token token = lexer_next(function->unit->text);
    while (token.kind != TOKEN_END && !token_is(&token, ".target"))
        token = lexer_next(token.text + token.length);
    do
        token = lexer_next(token.text + token.length);
    while (token.kind != TOKEN_END && token.kind != TOKEN_DIRECTIVE && !token_is(&token, "debug"));
    return token_is(&token, "debug");
}

static void put_function(struct job *job, const struct ptx_function *function, struct text *out) {
    size_t count = function->registers.count;
    struct rewriter r = {job, function, .definition = NEW_ARRAY(const struct ptx_insn *, count),
                         .needs_bounds = NEW_ARRAY(bool, count), .is_read = NEW_ARRAY(bool, count)};
    r.is_unoptimised = is_unoptimised(function);
    r.swaps = swaps_of(function);
    EACH(insn, &function->insns)
        r.has_products |= ptx_ops[insn->opcode].addressing == ADDRESSING_DESCRIPTOR;
    cfg_init(&r.cfg, function);
    depot_init(&r.depot, job->source, function);
    origins_init(&r.origins, function, &r.cfg, &r.depot);
    bounds_analyse(&r);
    r.filter = function->is_kernel ? job->options.filter : NULL;
    if (r.filter)
        values_analyse(&r);
    // A kernel's header depends on the roots that its body proves to have.
    r.out = &r.body;
    struct text builder = {0};
    put_statements(&r, put_header(job, function, &builder));
    text_deinit(&builder);
    r.out = out;
    put_header(job, function, out);
    line(&r, "\n{");
    put_registers(&r);
    if (r.filter)
        put_filter_registers(&r);
    line(&r, "%s%s}", text_string(&r.body), text_string(&r.cold));
    origins_deinit(&r.origins);
    depot_deinit(&r.depot);
    cfg_deinit(&r.cfg);
    text_deinit(&r.body);
    text_deinit(&r.cold);
    vec_deinit(&r.swaps);
    free(r.definition);
    free(r.needs_bounds);
    free(r.is_read);
    free(r.contents);
}

// Keeps the suffix of a target such as sm_90a, and drops options such as "debug".
static void put_target(const struct job *job, struct text *out) {
    const struct ptx_module *module = job->source->module;
    unsigned version = MAX(10 * module->major + module->minor, OLDEST_VERSION);
    const char *suffix = "";
    EACH(unit, &module->units) {
        struct token token = lexer_next((*unit)->text);
        while (token.kind != TOKEN_END && !starts_with(token.text, "sm_"))
            token = lexer_next(token.text + token.length);
        char last = token.length ? token.text[token.length - 1] : '\0';
        suffix = last == 'a' ? "a" : last == 'f' ? "f" : suffix;
    }
    text_printf(out, ".version %u.%u\n.target sm_%u%s\n.address_size 64\n", version / 10,
                version % 10, MAX(module->architecture, OLDEST_ARCHITECTURE), suffix);
}

// The assembler gives a kernel only the ones that it uses.
static void put_shared_variables(const struct job *job, struct text *out) {
    struct map declared = {0};
    EACH(each, &job->source->module->variables) {
        const struct ptx_variable *variable = *each;
        if (variable->space != SPACE_SHARED || variable->owner || variable->is_superseded ||
            map_get_string(&declared, variable->name))
            continue;
        *map_place_string(&declared, variable->name) = &declared;
        if (variable->is_extern)
            text_printf(out, ".extern .shared .align %u .b8 %s[];\n", variable->align,
                        variable->name);
        else
            text_printf(out, ".shared .align %u .b8 %s[%lu];\n", variable->align, variable->name,
                        variable->size);
    }
    map_deinit(&declared);
}

// With -G these are most of a function's accesses, and they need no check.
static bool is_frame_slot(const struct ptx_function *function, const struct ptx_operand *address) {
    return address->kind == OPERAND_REGISTER &&
           starts_with(function->registers.items[address->reg].name, "%SP");
}

static size_t count_accesses(const struct job *job) {
    size_t count = 0;
    struct use uses[MAX_USES];
    EACH(function, &job->functions)
        EACH(insn, &(*function)->insns)
            count += insn->space != SPACE_PARAM && find_uses(insn, uses) &&
                     !is_frame_slot(*function, uses->address);
    return count;
}

static size_t room_for_words(const struct ptx_function *kernel) {
    uint64_t used = 0;
    EACH(parameter, &kernel->parameters)
        used = round_up(used, (*parameter)->align) + (*parameter)->size;
    used = round_up(used, sizeof(uint64_t)) + offsetof(struct launch_extra, words);
    return MIN(MAX_EXTRA_WORDS,
               (MAX_PARAMETER_BYTES - MIN(used, MAX_PARAMETER_BYTES)) / sizeof(uint64_t));
}

struct err *instrument_kernel(const struct source_map *source, const struct ptx_function *kernel,
                              struct instrument_options options, struct checked_code *code) {
    struct job job = {source, kernel, code, options,
                      options.is_for_graph && !options.has_frozen_roots ? 0
                                                                        : room_for_words(kernel)};
    struct text functions = {0}, *out = &code->text;
    *code = (struct checked_code){0};
    vec_push(&code->sites, (struct code_site){0});
    find_functions(&job);
    number_paths(&job);
    size_t accesses = count_accesses(&job);
    code->uses_full_calls = options.uses_full_calls || (accesses > MAX_LIGHT_CALL_ACCESSES &&
                                                        accesses <= MAX_COMPACT_ACCESSES);
    job.form = accesses > MAX_COMPACT_ACCESSES                             ? FORM_ENDS
               : accesses > MAX_FRUGAL_ACCESSES || options.uses_full_calls ? FORM_COMPACT
                                                                           : FORM_FRUGAL;
    EACH(function, &job.functions) {
        if ((*function)->is_kernel)
            continue;
        put_header(&job, *function, &functions);
        text_add(&functions, ";\n");
    }
    EACH(function, &job.functions)
        put_function(&job, *function, &functions);
    put_target(&job, out);
    text_printf(out, ".visible .const .align 8 .b64 " SETTINGS_NAME "[%zu];\n",
                SETTING_COUNT + code->symbols.count);
    put_shared_variables(&job, out);
    text_printf(out, "%s%s%s%s%s%s", support_ptx, lookup_ptx, code->uses_heap ? heap_ptx : "",
                options.filter ? suspects_ptx : "", options.keeps_cells ? cells_ptx : "",
                text_string(&functions));
    if (code->uses_full_calls)
        text_add(out, ".global .u64 __wc_taken[2] = {__wc_report, __wc_check};\n");
    text_deinit(&functions);
    vec_deinit(&job.functions);
    vec_deinit(&job.targets);
    map_deinit(&job.path_steps);
    if (job.err)
        checked_code_deinit(code);
    return job.err;
}

void checked_code_deinit(struct checked_code *code) {
    text_deinit(&code->text);
    text_deinit(&code->unchecked);
    vec_deinit(&code->sites);
    vec_deinit(&code->calls);
    vec_deinit(&code->roots);
    vec_deinit(&code->limits);
    vec_deinit(&code->symbols);
}
