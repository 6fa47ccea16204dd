#include "ptx/analysis/swaps.h"

enum { LONGEST_WRAPPER = 64, DEEPEST_WRAPPER = 4 };

static bool swaps_within(const struct ptx_insn *insn, unsigned depth) {
    if (insn->opcode != OP_CALL)
        return insn->opcode == OP_ATOM && ptx_has(insn, MOD(CAS));
    const struct ptx_operand *callee = &insn->operands[1];
    if (callee->kind != OPERAND_SYMBOL || !callee->symbol->function ||
        insn->operands[2].count != 3 || callee->symbol->function->insns.count > LONGEST_WRAPPER ||
        depth == DEEPEST_WRAPPER)
        return false;
    EACH(inner, &callee->symbol->function->insns)
        if (swaps_within(inner, depth + 1))
            return true;
    return false;
}

bool is_compare_and_swap(const struct ptx_insn *insn) {
    return swaps_within(insn, 0);
}

swap_list swaps_of(const struct ptx_function *function) {
    swap_list swaps = {0};
    EACH(insn, &function->insns)
        if (is_compare_and_swap(insn))
            vec_push(&swaps, insn);
    return swaps;
}

static bool is_same_address(const struct ptx_operand *a, const struct ptx_operand *b) {
    return a->kind == b->kind && a->value == b->value &&
           (a->kind == OPERAND_REGISTER ? a->reg == b->reg
                                        : ptx_operand_variable(a) == ptx_operand_variable(b));
}

// With -G a swap is a call, and its address has been through the stack.
bool may_serve_small_atomic(const struct ptx_insn *insn, uint32_t size, const swap_list *swaps) {
    if (insn->opcode == OP_LD && ptx_has(insn, MOD(RELAXED) | MOD(ACQUIRE)))
        return size <= SWAPPED_WORD_BYTES; // libcu++ loads a byte as two
    if (size != SWAPPED_WORD_BYTES || insn->opcode == OP_CALL)
        return false;
    if (insn->opcode != OP_LD)
        return is_compare_and_swap(insn);
    EACH(swap, swaps)
        if ((*swap)->opcode == OP_CALL ||
            is_same_address(&(*swap)->operands[1], &insn->operands[1]))
            return true;
    return false;
}
