// Decodes arithmetic and moves, choosing a vector handler where there is one.
#include "cpu/decode/decoder.h"
#include "cpu/machine.h"
#include "cpu/memory/shared_layout.h"
#include "cpu/scalar/invalid.h"
#include "cpu/scalar/scalar.h"

static op_handler *find_vector_form(const struct decoder *d, const struct op *op,
                                    const struct ptx_insn *insn, ptx_modifiers modifiers) {
    for (size_t table = 0; table < COUNT_OF(d->vector->forms); table++)
        for (const struct vector_form *form = d->vector->forms[table]; form->opcode; form++)
            if (form->opcode == insn->opcode && (form->first_types >> insn->types[0] & 1) &&
                (form->second_types >> insn->types[1] & 1) && form->modifiers == modifiers &&
                op->result_count == 1 && op->result_widths[0] == form->widths[0] &&
                op->source_count == form->source_count &&
                !memcmp(op->source_widths, form->widths + 1, op->source_count))
                return form->run;
    return NULL;
}

value_id emit_step(struct decoder *d, enum ptx_opcode opcode, enum ptx_type type, enum op_role role,
                   value_id result, const value_id sources[3]) {
    struct op op = {.role = (uint8_t)role};
    add_result(d, &op, result);
    for (size_t i = 0; i + 1 < strlen(ptx_ops[opcode].operands); i++)
        add_source(d, &op, sources[i]);
    op.run =
        find_vector_form(d, &op, &(struct ptx_insn){.opcode = opcode, .types = {(uint8_t)type}}, 0);
    if (!op.run)
        refuse(d, UNSUPPORTED_FORM);
    emit(d, op);
    return result;
}

// The type of a source operand, which gives a literal its format and width.
static enum ptx_type source_type(const struct ptx_insn *insn, unsigned index) {
    switch (insn->opcode) {
    case OP_SHL:
    case OP_SHR:
    case OP_BFE: return index == 0 ? insn->types[0] : PTX_U32;
    case OP_BFI: return index < 2 ? insn->types[0] : PTX_U32;
    case OP_SELP:
    case OP_SETP: return index < 2 ? insn->types[0] : PTX_PRED;
    case OP_SET: return index < 2 ? insn->types[1] : PTX_PRED;
    case OP_SLCT: return insn->types[index < 2 ? 0 : 1];
    case OP_LOP3: return index < 4 ? insn->types[0] : PTX_PRED;
    case OP_CVT: return insn->types[1];
    case OP_MAD:
        return index == 2 && ptx_has(insn, MOD(WIDE)) && ptx_bytes(insn->types[0]) == 4
                   ? PTX_U64
                   : insn->types[0];
    default: return insn->types[0];
    }
}

static void decode_general(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    struct op op = {.scalar = scalar_lookup(insn)};
    for (unsigned i = 1; i < insn->operand_count; i++) {
        struct ptx_operand source = insn->operands[i];
        source.negated &= insn->opcode != OP_VMAD; // which sees to its own signs
        add_source(d, &op, value_of_source(d, &source, source_type(insn, i - 1)));
    }
    add_results(d, &op, &insn->operands[0], insn->opcode == OP_SETP ? PTX_PRED : insn->types[0]);
    if (insn->opcode == OP_ADDC || insn->opcode == OP_SUBC || insn->opcode == OP_MADC)
        add_source(d, &op, d->carry);
    if (ptx_has(insn, MOD(CC)))
        add_result(d, &op, d->carry);
    if (!op.scalar || op.result_count > 2 || (insn->opcode == OP_CVT && insn->types[2]))
        refuse(d, UNSUPPORTED_FORM);
    // Conversions round in software; other directed rounding borrows the processor's mode.
    ptx_modifiers directed = insn->opcode == OP_CVT ? 0 : insn->modifiers & MOD_RANGE(RZ, RP);
    op.run = find_vector_form(d, &op, insn, insn->modifiers & ~(MOD(RN) | directed));
    op.run = op.run ? op.run : exec_scalar;
    if (directed || may_divide_by_zero(insn)) {
        op.inner = op.run;
        op.run = directed ? exec_rounded : exec_divide;
    }
    emit(d, op);
}

static void decode_packing(struct decoder *d, bool packs) {
    const struct ptx_insn *insn = d->insn;
    struct ptx_operand_list parts = ptx_items(&insn->operands[packs ? 1 : 0]),
                            sources = ptx_items(&insn->operands[1]);
    struct op op = {packs ? exec_pack : exec_unpack,
                    .element_size = (uint8_t)(ptx_bytes(insn->types[0]) / parts.count)};
    EACH(source, &sources)
        add_source(d, &op, value_of_source(d, source, packs ? PTX_B32 : insn->types[0]));
    add_results(d, &op, &insn->operands[0], packs ? insn->types[0] : PTX_B32);
    if (!op.element_size || (op.result_count > 1 && op.source_count > 1))
        refuse(d, UNSUPPORTED_FORM);
    static const uint8_t WORDS[] = {WIDTH_32, WIDTH_32};
    const uint8_t *part_widths = packs ? op.source_widths : op.result_widths,
                  *whole_width = packs ? op.result_widths : op.source_widths;
    bool is_pair = parts.count == 2 && !memcmp(part_widths, WORDS, sizeof WORDS);
    if (is_pair && op.element_size == 4 && *whole_width == WIDTH_64)
        op.run = packs ? d->vector->pack_words : d->vector->unpack_words;
    if (is_pair && op.element_size == 2 && *whole_width == WIDTH_32)
        op.run = packs ? d->vector->pack_halves : d->vector->unpack_halves;
    emit(d, op);
}

static void decode_move_128(struct decoder *d) {
    value_id to[2], from[2];
    values_of_halves(d, &d->insn->operands[1], false, from);
    values_of_halves(d, &d->insn->operands[0], true, to);
    for (size_t i = 0; i < COUNT_OF(to); i++)
        emit_step(d, OP_MOV, PTX_U64, ROLE_COPY, to[i], (value_id[3]){from[i]});
}

// Only shared addresses differ from their generic form.
static void decode_cvta(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    value_id sources[3] = {value_of_source(d, &insn->operands[1], insn->types[0])};
    if (insn->space == SPACE_SHARED)
        sources[1] =
            value_constant(d, WIDTH_64, ptx_has(insn, MOD(TO)) ? -SHARED_WINDOW : SHARED_WINDOW);
    emit_step(d, insn->space == SPACE_SHARED ? OP_ADD : OP_MOV, PTX_U64, ROLE_COPY,
              value_of_result(d, &insn->operands[0], PTX_U64), sources);
}

static const struct op *exec_isspacep(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask) {
        uint64_t address = op_source(op, warp->rows, 0, lane);
        const struct object *object = memory_find(address);
        enum ptx_space space = IN_WINDOW(address, SHARED)                  ? SPACE_SHARED
                               : IN_WINDOW(address, LOCAL)                 ? SPACE_LOCAL
                               : IN_WINDOW(address, PARAMETER)             ? SPACE_PARAM
                               : object && object->kind == OBJECT_CONSTANT ? SPACE_CONST
                                                                           : SPACE_GLOBAL;
        // The windows for constants and parameters lie inside the global one.
        bool is_within =
            op->insn->space == SPACE_GLOBAL && space != SPACE_SHARED && space != SPACE_LOCAL;
        bool is_elsewhere = space == SPACE_SHARED && warp->launch->flat_shared &&
                            !ptx_has(op->insn, MOD(PEER)) &&
                            (uint32_t)address >> RANK_SHIFT != warp->block->rank;
        op_set_result(op, warp->rows, 0, lane,
                      (space == op->insn->space && !is_elsewhere) || is_within);
    }
    return op + 1;
}

// Makes the operation that has just produced a temporary write to the instruction's result.
static bool adopt_temporary(struct decoder *d, value_id temporary) {
    value_id result = value_of_result(d, &d->insn->operands[0], d->insn->types[0]);
    if (d->values.items[temporary].is_constant ||
        d->values.items[result].width != d->values.items[temporary].width)
        return false;
    vec_last(&d->program->ops)->results[0] = result;
    return true;
}

void decode_arithmetic(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    const struct depot_piece *piece = depot_piece_taken(&d->depot, insn);
    if (piece) {
        if (!adopt_temporary(d, value_of_piece(d, piece, 0)))
            refuse(d, "32-bit pointers are supported for shared memory only");
    } else if (insn->types[0] == PTX_B128) {
        decode_move_128(d);
    } else if (insn->opcode == OP_CVTA) {
        decode_cvta(d);
    } else if (insn->opcode == OP_ISSPACEP) {
        struct op op = {exec_isspacep};
        add_source(d, &op, value_of_source(d, &insn->operands[1], PTX_U64));
        add_results(d, &op, &insn->operands[0], PTX_PRED);
        emit(d, op);
    } else if (insn->opcode == OP_MOV &&
               (insn->operands[0].kind == OPERAND_LIST || insn->operands[1].kind == OPERAND_LIST)) {
        decode_packing(d, insn->operands[1].kind == OPERAND_LIST);
    } else if (insn->opcode == OP_MOV && insn->operands[1].kind == OPERAND_SPECIAL) {
        if (!adopt_temporary(d, value_of_source(d, &insn->operands[1], insn->types[0])))
            refuse(d, UNSUPPORTED_FORM);
    } else {
        decode_general(d);
    }
}

static void emit_companion(struct decoder *d, int32_t reg) {
    struct origin_step step = origin_step(&d->origins, d->insn, reg);
    value_id companion = value_of_origin(d, d->origins.of_register[reg]);
    if (step.rule == RULE_SELF)
        step.a = (struct origin){.kind = ORIGIN_REGISTER, .reg = reg};
    value_id sources[3] = {value_of_origin(d, step.a), value_of_origin(d, step.b)};
    if (step.rule == RULE_EITHER) {
        struct op op = {d->vector->either_origin, .role = ROLE_BOOKKEEPING};
        add_result(d, &op, companion);
        add_source(d, &op, sources[0]);
        add_source(d, &op, sources[1]);
        emit(d, op);
    } else if (step.rule == RULE_SELECT) {
        sources[2] = value_of_source(d, &d->insn->operands[3], PTX_PRED);
        emit_step(d, OP_SELP, PTX_U64, ROLE_BOOKKEEPING, companion, sources);
    } else if (sources[0] != companion) {
        emit_step(d, OP_MOV, PTX_U64, ROLE_BOOKKEEPING, companion, sources);
    }
}

void emit_companions(struct decoder *d) {
    if (ptx_operand_role(d->insn, 0) != 'd')
        return;
    struct ptx_operand_list results = ptx_items(&d->insn->operands[0]);
    EACH(result, &results)
        if (result->kind == OPERAND_REGISTER && d->origins.needs_companion[result->reg])
            emit_companion(d, result->reg);
}
