// A kernel's parameters, the launch's dimensions, and whatever is computed from them alone are the
// same in every thread. Their operations go first, and a frame that has run them once in this
// launch keeps their rows for the warps that reuse it.
#include "cpu/decode/decoder.h"
#include "cpu/machine.h"

// Beyond this the rows, which no other value may share, would cost more in cache than they save.
enum { MAX_HOISTED = 48 };

// The source row holds the serial number of the launch that the frame has been prepared for.
static const struct op *exec_skip_if_prepared(const struct op *op, struct warp *warp) {
    return *(const uint64_t *)(warp->rows + op->sources[0]) == warp->launch->serial
               ? op + op->offset
               : op + 1;
}

// A partial warp has filled only its own lanes. What observers know of a row lasts for one warp.
static const struct op *exec_mark_prepared(const struct op *op, struct warp *warp) {
    *(uint64_t *)(warp->rows + op->results[0]) =
        warp->mask == ALL_LANES && !warp->is_traced ? warp->launch->serial : 0;
    return op + 1;
}

static bool is_uniform_operand(const struct decoder *d, const bool *is_uniform,
                               const struct ptx_operand *operand) {
    const struct ptx_variable *variable = ptx_operand_variable(operand);
    switch (operand->kind) {
    case OPERAND_REGISTER: return is_uniform[operand->reg];
    case OPERAND_SPECIAL:
        return operand->special == SPECIAL_NTID || operand->special == SPECIAL_NCTAID;
    case OPERAND_SYMBOL: // a flat shared address has its block's rank
        return variable && !depot_is_in_frame(variable) &&
               !(variable->space == SPACE_SHARED && d->module->has_flat_shared);
    default: return operand->kind != OPERAND_LIST;
    }
}

static bool is_candidate(const struct decoder *d, const bool *is_uniform) {
    const struct ptx_insn *insn = d->insn;
    const struct ptx_operand *result = insn->operands;
    bool is_pure = ptx_ops[insn->opcode].unit == UNIT_ALU && !ptx_has(insn, MOD(CC)) &&
                   insn->opcode != OP_ADDC && insn->opcode != OP_SUBC && insn->opcode != OP_MADC;
    if (!is_pure && !(insn->opcode == OP_LD && insn->space == SPACE_PARAM))
        return false;
    if (insn->guard != PTX_NO_REGISTER || result->kind != OPERAND_REGISTER ||
        !d->definitions[result->reg])
        return false;
    for (unsigned i = 1; i < insn->operand_count; i++)
        if (!is_uniform_operand(d, is_uniform, &insn->operands[i]))
            return false;
    return true;
}

// Takes the operations back if one of them could fault or be refused, which must happen in place.
static bool try_to_hoist(struct decoder *d) {
    size_t first = d->program->ops.count;
    (d->insn->opcode == OP_LD ? decode_memory : decode_arithmetic)(d);
    emit_companions(d);
    bool is_sound = !d->problem;
    for (size_t i = first; i < d->program->ops.count; i++)
        is_sound &= !d->program->ops.items[i].size;
    d->problem = NULL;
    d->program->ops.count = is_sound ? d->program->ops.count : first;
    return is_sound;
}

void hoist_uniform_values(struct decoder *d) {
    const struct ptx_function *function = d->function;
    bool *is_uniform = NEW_ARRAY(bool, function->registers.count);
    size_t start = d->program->ops.count, hoisted = 0;
    struct op skip = {exec_skip_if_prepared, .role = ROLE_BOOKKEEPING},
              mark = {exec_mark_prepared, .role = ROLE_BOOKKEEPING, .flags = OP_ENDS_RUN};
    add_source(d, &skip, value_temporary(d, WIDTH_64));
    add_result(d, &mark, skip.sources[0]);
    emit(d, skip);
    for (size_t i = 0; i < function->insns.count && hoisted < MAX_HOISTED; i++) {
        d->insn = &function->insns.items[i];
        if (is_candidate(d, is_uniform) && try_to_hoist(d)) {
            d->is_decoded[i] = is_uniform[d->insn->operands->reg] = true;
            hoisted++;
        }
    }
    d->insn = NULL;
    emit(d, mark);
    d->program->ops.items[start].offset = (int64_t)(d->program->ops.count - start);
    free(is_uniform);
}
