// Tests values: a load for the pattern of unwritten memory, a computed number that is stored or
// becomes an integer for NaN, and a divisor for zero.
#include "check/uninit/pattern.h"
#include "gpu/instrument/rewriter.h"
#include "ptx/analysis/definitions.h"
#include "ptx/analysis/unset.h"

// What a register may hold.
enum contents {
    HOLDS_HALVES = 1 << 0, // computed numbers of that size
    HOLDS_SINGLES = 1 << 1,
    HOLDS_DOUBLE = 1 << 2,
    HOLDS_NUMBERS = HOLDS_HALVES | HOLDS_SINGLES | HOLDS_DOUBLE,
    HOLDS_UNSET = 1 << 3, // what it, or a register that it was copied from, started with
    STARTS_UNSET = 1 << 4,
};

static unsigned numbers_of(enum ptx_type type) {
    return type == PTX_F64                       ? HOLDS_DOUBLE
           : type == PTX_F32 || type == PTX_TF32 ? HOLDS_SINGLES
           : type == PTX_F16 || type == PTX_BF16 || type == PTX_F16X2 || type == PTX_BF16X2
               ? HOLDS_HALVES
               : 0;
}

static unsigned contents_of_sources(const struct rewriter *r, const struct ptx_insn *insn) {
    unsigned all = 0;
    for (unsigned i = 1; i < insn->operand_count; i++) {
        struct ptx_operand_list items = ptx_items(&insn->operands[i]);
        EACH(item, &items)
            all |= item->kind == OPERAND_REGISTER ? r->contents[item->reg] : 0;
    }
    return all;
}

static unsigned contents_of_result(const struct rewriter *r, const struct ptx_insn *insn) {
    const struct ptx_op_info *row = &ptx_ops[insn->opcode];
    unsigned from = contents_of_sources(r, insn), own = numbers_of(insn->types[0]);
    if (insn->opcode == OP_MOV)
        return from & ~STARTS_UNSET;
    from &= HOLDS_NUMBERS;
    if (insn->opcode == OP_LD) {
        const struct ptx_variable *variable = ptx_operand_variable(&insn->operands[1]);
        bool is_returned = insn->space == SPACE_PARAM && variable && !variable->is_signature;
        return !is_returned ? 0 : ptx_bits(insn->types[0]) == 64 ? HOLDS_DOUBLE : HOLDS_SINGLES;
    }
    if (insn->opcode == OP_CVT && ptx_is_float(insn->types[1]))
        return from ? own : 0;
    if (insn->opcode == OP_SHFL || insn->opcode == OP_CVT ||
        (row->flow >= FLOW_NEGATE && row->flow <= FLOW_SELECT))
        return from;
    return row->unit == UNIT_ALU && row->flow != FLOW_COMPARE ? own : 0;
}

void values_analyse(struct rewriter *r) {
    size_t count = r->function->registers.count;
    r->contents = NEW_ARRAY(uint8_t, count);
    if (r->job->options.keeps_cells) {
        bool *is_unset = find_unset_registers(r->function, &r->cfg);
        for (size_t reg = 0; reg < count; reg++)
            r->contents[reg] = is_unset[reg] ? HOLDS_UNSET | STARTS_UNSET : 0;
        free(is_unset);
    }
    for (unsigned news = 1; news;) {
        news = 0;
        EACH(insn, &r->function->insns) {
            struct ptx_operand_list results = ptx_results(insn);
            unsigned contents = results.count ? contents_of_result(r, insn) : 0;
            EACH(result, &results) {
                if (result->kind != OPERAND_REGISTER)
                    continue;
                news |= contents & ~r->contents[result->reg];
                r->contents[result->reg] |= (uint8_t)contents;
            }
        }
    }
}

static uint64_t pattern_in(unsigned bits) {
    return (UNWRITTEN_PATTERN * UINT64_C(0x100000001)) >> (64 - bits);
}

void put_unwritten_start(struct rewriter *r) {
    for (int32_t reg = 0; reg < (int32_t)r->function->registers.count; reg++) {
        unsigned bits = register_bits(r, reg);
        if ((r->contents[reg] & STARTS_UNSET) && bits >= 16 && bits <= 64)
            line(r, "mov.b%u %s, %#lx;", bits, register_name(r, reg), pattern_in(bits));
    }
    EACH(piece, &r->depot.pieces) {
        uint64_t start = round_up(piece->offset, sizeof(uint32_t)),
                 end = piece->offset + piece->size;
        if (piece->storage->space != SPACE_LOCAL || start + sizeof(uint32_t) > end)
            continue;
        uint32_t label = r->job->label_count++;
        put_object_bounds(r, (struct site_object){piece->storage, piece->offset, piece->size},
                          SPACE_LOCAL);
        line(r, "add.s64 %%wc_fa, %%wc_b, %lu;\nadd.s64 %%wc_ft, %%wc_e, -4;",
             start - piece->offset);
        line(r, "$wc_fill%u:\nst.local.u32 [%%wc_fa], %#x;", label, UNWRITTEN_PATTERN);
        line(r, "add.s64 %%wc_fa, %%wc_fa, 4;\nsetp.le.u64 %%wc_fp, %%wc_fa, %%wc_ft;");
        line(r, "@%%wc_fp bra $wc_fill%u;", label);
    }
}

static void put_word_test(struct rewriter *r, const char *word, const char *guard) {
    line(r, "%ssetp.eq.or.b32 %%wc_odd, %s, %#x, %%wc_odd;", guard, word, UNWRITTEN_PATTERN);
}

static void put_pattern_test(struct rewriter *r, int32_t reg, const char *guard) {
    unsigned bits = register_bits(r, reg);
    if (bits == 64) {
        line(r, "mov.b64 {%%wc_fv, %%wc_fw}, %s;", register_name(r, reg));
        put_word_test(r, "%wc_fv", guard);
        put_word_test(r, "%wc_fw", guard);
    } else if (bits == 16 || bits == 32) {
        line(r, "%ssetp.eq.or.b%u %%wc_odd, %s, %#lx, %%wc_odd;", guard, bits,
             register_name(r, reg), pattern_in(bits));
    }
}

// A half is a NaN if it is one as the top of a single.
static void put_nan_test_of(struct rewriter *r, const char *word, unsigned contents,
                            const char *guard) {
    line(r, "%ssetp.nan.or.f32 %%wc_odd, %s, %s, %%wc_odd;", guard, word, word);
    if (!(contents & HOLDS_HALVES))
        return;
    line(r, "shl.b32 %s, %s, 16;", word, word);
    put_nan_test_of(r, word, 0, guard);
}

static void put_nan_test(struct rewriter *r, int32_t reg, const char *guard) {
    unsigned contents = r->contents[reg] & HOLDS_NUMBERS, bits = register_bits(r, reg);
    const char *name = register_name(r, reg);
    if (contents && bits == 16) {
        line(r, "mov.b32 %%wc_fv, {%s, %s};", name, name);
        put_nan_test_of(r, "%wc_fv", 0, guard);
    } else if (contents && bits == 32) {
        line(r, "mov.b32 %%wc_fv, %s;", name);
        put_nan_test_of(r, "%wc_fv", contents, guard);
    } else if (contents && bits == 64) {
        line(r, "mov.b64 {%%wc_fv, %%wc_fw}, %s;", name);
        if (contents != HOLDS_DOUBLE)
            put_nan_test_of(r, "%wc_fv", contents, guard);
        put_nan_test_of(r, "%wc_fw", contents, guard); // the top of a double's NaN is a single's
    }
}

static bool may_be_unwritten(const struct rewriter *r, const struct ptx_insn *insn,
                             struct use *use) {
    if (!find_filtered_use(insn, use) || !use->reads || use->space == SPACE_SHARED)
        return false;
    const struct survey *survey = &r->filter->survey;
    source_set sources = survey->of_insn[insn - r->function->insns.items];
    if (sources == SOURCE_PRIVATE)
        return r->job->options.keeps_cells;
    EACH(source, &survey->sources) // variables start with values
        sources &= ~((source_set)(source->variable != NULL) << (source - survey->sources.items));
    return sources;
}

// Part of a word matches by chance too often, and an update may give no result.
static bool needs_own_load(const struct ptx_insn *insn, const struct use *use) {
    return use->writes || ptx_bytes(insn->types[0]) < sizeof(uint32_t);
}

static void put_own_load(struct rewriter *r, const struct use *use, const char *guard) {
    put_address(r, use);
    line(r, "and.b64 %%wc_fa, %%wc_fa, -4;");
    for (uint32_t offset = 0; offset < use->size; offset += sizeof(uint32_t)) {
        line(r, "mov.b32 %%wc_fv, 0;\n%sld%s%s.b32 %%wc_fv, [%%wc_fa+%u];", guard,
             use->space ? "." : "", use->space ? ptx_space_names[use->space] : "", offset);
        put_word_test(r, "%wc_fv", "");
    }
}

void put_source_tests(struct rewriter *r, const struct ptx_insn *insn, const char *guard) {
    struct use use;
    bool leaves_numbers = insn->opcode == OP_CVT
                              ? ptx_is_float(insn->types[1]) && !numbers_of(insn->types[0])
                              : ptx_ops[insn->opcode].writes && insn->space != SPACE_PARAM;
    for (unsigned i = ptx_results(insn).count > 0; i < insn->operand_count; i++) {
        struct ptx_operand_list items = ptx_items(&insn->operands[i]);
        EACH(item, &items) {
            if (item->kind != OPERAND_REGISTER)
                continue;
            if ((r->contents[item->reg] & HOLDS_UNSET) && insn->opcode != OP_MOV)
                put_pattern_test(r, item->reg, guard);
            if (leaves_numbers && !item->is_address)
                put_nan_test(r, item->reg, guard);
        }
    }
    const struct ptx_operand *divisor = &insn->operands[MIN(2, insn->operand_count)];
    if ((insn->opcode == OP_DIV || insn->opcode == OP_REM) && !ptx_is_float(insn->types[0]) &&
        divisor->kind == OPERAND_REGISTER)
        line(r, "%ssetp.eq.or.b%u %%wc_odd, %s, 0, %%wc_odd;", guard,
             register_bits(r, divisor->reg), register_name(r, divisor->reg));
    if (may_be_unwritten(r, insn, &use) && needs_own_load(insn, &use))
        put_own_load(r, &use, guard);
}

void put_result_tests(struct rewriter *r, const struct ptx_insn *insn, const char *guard) {
    struct use use;
    struct ptx_operand_list results = ptx_results(insn);
    if (!may_be_unwritten(r, insn, &use) || needs_own_load(insn, &use))
        return;
    EACH(result, &results)
        if (result->kind == OPERAND_REGISTER && r->is_read[result->reg])
            put_pattern_test(r, result->reg, guard);
}
