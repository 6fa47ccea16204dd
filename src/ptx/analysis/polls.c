// Finds the loads that are retried until their value will do.
#include "ptx/analysis/swaps.h"
#include "ptx/analysis/use_analysis.h"

// One thread may poll for its block, and pass the value on through memory or a call. Returns
// whether that marks more.
static bool mark_relayed(const struct use_analysis *a, int32_t first, int32_t last, bool *decides) {
    const struct cfg_block *blocks = a->cfg->blocks.items;
    const struct ptx_insn *insns = a->function->insns.items;
    bool is_loaded[SPACE_COUNT] = {0}, changed = false;
    for (const struct cfg_block *block = &blocks[first]; block <= &blocks[last]; block++)
        for (uint32_t i = block->first; i < block->end; i++)
            is_loaded[insns[i].space] |=
                insns[i].opcode == OP_LD && any_marked(&a->written[i], decides);
    for (const struct cfg_block *block = &blocks[first]; block <= &blocks[last]; block++)
        for (uint32_t i = block->first; i < block->end; i++)
            if (insns[i].opcode == OP_ST && insns[i].space != SPACE_GLOBAL &&
                is_loaded[insns[i].space])
                changed |= mark_all(&a->read[i], decides);
    return changed;
}

// Returns whether these blocks have any.
static bool mark_deciding_loads(struct use_analysis *a, int32_t first, int32_t last,
                                bool *decides) {
    const struct cfg_block *blocks = a->cfg->blocks.items;
    bool has_any = false;
    mark_backward(a, first, last, decides);
    for (const struct cfg_block *block = &blocks[first]; block <= &blocks[last]; block++)
        for (uint32_t i = block->first; i < block->end; i++)
            if (ptx_has(&a->function->insns.items[i], MOD(VOLATILE)) &&
                any_marked(&a->written[i], decides))
                has_any = a->uses->polls[i] = true;
    return has_any;
}

static void find_loop_conditions(struct use_analysis *a, int32_t header) {
    const struct cfg_block *first = &a->cfg->blocks.items[header],
                           *last = &a->cfg->blocks.items[first->loop_end];
    bool *decides = NEW_ARRAY(bool, a->function->registers.count);
    for (const struct cfg_block *block = first; block <= last; block++)
        EACH(successor, &block->successors)
            if (block->exit != CFG_JUMP && (*successor < header || *successor > first->loop_end))
                mark_all(&a->read[block->end], decides);
    do
        mark_backward(a, header, first->loop_end, decides);
    while (mark_relayed(a, header, first->loop_end, decides));
    // A poll's first try may come before its loop.
    if (mark_deciding_loads(a, header, first->loop_end, decides))
        mark_deciding_loads(a, 0, first->loop_end, decides);
    free(decides);
}

// With -G, a loop's volatile load may be in a function of its own, which does nothing else.
static void find_getter(struct use_analysis *a) {
    const struct ptx_insn *load = NULL;
    EACH(insn, &a->function->insns) {
        if (ptx_ops[insn->opcode].unit == UNIT_ALU || insn->opcode == OP_RET ||
            insn->opcode == OP_BRA || insn->space == SPACE_PARAM)
            continue;
        if (load || insn->opcode != OP_LD)
            return;
        load = insn;
    }
    if (load && a->function->results.count)
        a->uses->polls[load - a->function->insns.items] = true;
}

// With -G, atomicCAS and its wrappers are calls, whose second argument is the value to compare.
static const struct ptx_operand *compared_value(const struct ptx_insn *first,
                                                const struct ptx_insn *insn) {
    if (!is_compare_and_swap(insn))
        return NULL;
    if (insn->opcode == OP_ATOM)
        return &insn->operands[2];
    const struct ptx_operand *arguments = &insn->operands[2];
    while (insn-- > first)
        if (insn->opcode == OP_ST &&
            ptx_operand_variable(&insn->operands[0]) == ptx_operand_variable(&arguments->items[1]))
            return &insn->operands[1];
    return NULL;
}

static bool is_reinterpretation(const struct ptx_insn *insn) {
    return insn->opcode == OP_MOV || (insn->opcode == OP_CVT && !ptx_is_float(insn->types[0]) &&
                                      !ptx_is_float(insn->types[1]));
}

static bool is_in_frame(const struct use_analysis *a, const struct ptx_operand *address) {
    return address->kind == OPERAND_REGISTER &&
           starts_with(a->function->registers.items[address->reg].name, "%SP");
}

// With -G, a union or struct stays in the frame.
static bool mark_stored_at(const struct use_analysis *a, const struct ptx_operand *address,
                           bool *marks) {
    bool changed = false;
    EACH(insn, &a->function->insns)
        if (insn->opcode == OP_ST && is_in_frame(a, insn->operands) &&
            insn->operands[0].value == address->value)
            changed |= mark_all(&a->read[insn - a->function->insns.items], marks);
    return changed;
}

// A stale guess only costs the retry loop another turn, so reading it needs no synchronisation.
static void find_guesses(struct use_analysis *a) {
    const struct ptx_insn *insns = a->function->insns.items;
    bool *is_guess = NEW_ARRAY(bool, a->function->registers.count), changed = false;
    // Backward, since the optimiser may put the loop's first turn before it.
    for (size_t index = a->cfg->blocks.count; index--;) {
        const struct cfg_block *block = &a->cfg->blocks.items[index];
        for (uint32_t i = block->first; i < block->end && (changed || cfg_in_loop(block)); i++) {
            const struct ptx_operand *compared = compared_value(&insns[block->first], &insns[i]);
            if (compared && compared->kind == OPERAND_REGISTER)
                changed = is_guess[compared->reg] = true;
        }
    }
    while (changed) {
        changed = false;
        for (size_t i = a->function->insns.count; i--;) {
            if (!any_marked(&a->written[i], is_guess))
                continue;
            a->uses->polls[i] |= insns[i].opcode == OP_LD;
            if (is_reinterpretation(&insns[i]))
                changed |= mark_all(&a->read[i], is_guess);
            else if (insns[i].opcode == OP_LD && is_in_frame(a, &insns[i].operands[1]))
                changed |= mark_stored_at(a, &insns[i].operands[1], is_guess);
        }
    }
    free(is_guess);
}

void find_polls(struct use_analysis *a) {
    bool has_volatile = false;
    EACH(insn, &a->function->insns)
        has_volatile |= ptx_has(insn, MOD(VOLATILE));
    find_guesses(a);
    if (!has_volatile)
        return;
    find_getter(a);
    EACH(block, &a->cfg->blocks)
        if (block->loop_end != CFG_NONE)
            find_loop_conditions(a, (int32_t)(block - a->cfg->blocks.items));
}
