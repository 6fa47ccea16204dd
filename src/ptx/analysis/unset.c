#include "ptx/analysis/unset.h"

#include "ptx/analysis/definitions.h"

static void note_read(const uint64_t *set, int32_t reg, bool *is_unset) {
    is_unset[reg] |= !(set[reg / 64] >> reg % 64 & 1);
}

static void step(const struct ptx_insn *insn, uint64_t *set, bool *is_unset) {
    struct ptx_operand_list results = ptx_results(insn);
    if (insn->guard != PTX_NO_REGISTER)
        note_read(set, insn->guard, is_unset);
    for (unsigned i = results.count > 0; i < insn->operand_count; i++) {
        struct ptx_operand_list items = ptx_items(&insn->operands[i]);
        EACH(item, &items)
            if (item->kind == OPERAND_REGISTER)
                note_read(set, item->reg, is_unset);
    }
    EACH(result, &results)
        if (result->kind == OPERAND_REGISTER)
            set[result->reg / 64] |= UINT64_C(1) << result->reg % 64;
}

// Going round a loop only sets more, so one pass in the blocks' order is enough.
bool *find_unset_registers(const struct ptx_function *function, const struct cfg *cfg) {
    size_t words = function->registers.count / 64 + 1;
    bool *is_unset = NEW_ARRAY(bool, function->registers.count);
    uint64_t *sets = NEW_ARRAY(uint64_t, words * (cfg->blocks.count + 1));
    memset(sets + words, UINT8_MAX, words * cfg->blocks.count * sizeof *sets);
    EACH(block, &cfg->blocks) {
        uint64_t *set = sets + words * (size_t)(block - cfg->blocks.items);
        bool ends_in_choice = block->exit == CFG_BRANCH || block->exit == CFG_SWITCH;
        for (uint32_t i = block->first; i < block->end + ends_in_choice; i++)
            step(&function->insns.items[i], set, is_unset);
        EACH(next, &block->successors)
            for (size_t word = 0; word < words; word++)
                sets[words * (size_t)*next + word] &= set[word];
    }
    free(sets);
    return is_unset;
}
