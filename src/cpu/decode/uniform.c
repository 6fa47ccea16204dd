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

// A partial warp has filled only its own lanes.
static const struct op *exec_mark_prepared(const struct op *op, struct warp *warp) {
    *(uint64_t *)(warp->rows + op->results[0]) = warp->mask == ALL_LANES ? warp->launch->serial : 0;
    return op + 1;
}

struct hoisting {
    uint32_t *definitions; // by register
    bool *is_uniform;
};

static bool is_uniform_operand(const struct hoisting *h, const struct ptx_operand *operand) {
    const struct ptx_variable *variable = ptx_operand_variable(operand);
    switch (operand->kind) {
    case OPERAND_REGISTER: return h->is_uniform[operand->reg];
    case OPERAND_SPECIAL:
        return operand->special == SPECIAL_NTID || operand->special == SPECIAL_NCTAID;
    case OPERAND_SYMBOL: return variable && !depot_is_in_frame(variable);
    default: return operand->kind != OPERAND_LIST;
    }
}

static bool is_candidate(const struct decoder *d, const struct hoisting *h) {
    const struct ptx_insn *insn = d->insn;
    const struct ptx_operand *result = insn->operands;
    bool is_pure = ptx_ops[insn->opcode].unit == UNIT_ALU && !ptx_has(insn, MOD(CC)) &&
                   insn->opcode != OP_ADDC && insn->opcode != OP_SUBC && insn->opcode != OP_MADC;
    if (!is_pure && !(insn->opcode == OP_LD && insn->space == SPACE_PARAM))
        return false;
    if (insn->guard != PTX_NO_REGISTER || result->kind != OPERAND_REGISTER ||
        h->definitions[result->reg] != 1)
        return false;
    for (unsigned i = 1; i < insn->operand_count; i++)
        if (!is_uniform_operand(h, &insn->operands[i]))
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
    d->is_hoisted = ARENA_ARRAY(&d->program->arena, bool, function->insns.count);
    if (!function->is_kernel || program_probes)
        return;
    struct hoisting h = {NEW_ARRAY(uint32_t, function->registers.count),
                         NEW_ARRAY(bool, function->registers.count)};
    EACH(insn, &function->insns) {
        struct ptx_operand_list results =
            insn->operand_count && (insn->opcode == OP_CALL || ptx_operand_role(insn, 0) == 'd')
                ? ptx_items(insn->operands)
                : (struct ptx_operand_list){0};
        EACH(result, &results)
            if (result->kind == OPERAND_REGISTER)
                h.definitions[result->reg]++;
    }
    size_t start = d->program->ops.count, hoisted = 0;
    struct op skip = {exec_skip_if_prepared, .role = ROLE_BOOKKEEPING},
              mark = {exec_mark_prepared, .role = ROLE_BOOKKEEPING, .flags = OP_ENDS_RUN};
    add_source(d, &skip, value_temporary(d, WIDTH_64));
    add_result(d, &mark, skip.sources[0]);
    emit(d, skip);
    for (size_t i = 0; i < function->insns.count && hoisted < MAX_HOISTED; i++) {
        d->insn = &function->insns.items[i];
        if (is_candidate(d, &h) && try_to_hoist(d)) {
            d->is_hoisted[i] = h.is_uniform[d->insn->operands->reg] = true;
            hoisted++;
        }
    }
    d->insn = NULL;
    emit(d, mark);
    d->program->ops.items[start].offset = (int64_t)(d->program->ops.count - start);
    free(h.definitions);
    free(h.is_uniform);
}
