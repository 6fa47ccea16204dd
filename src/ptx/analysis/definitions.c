#include "ptx/analysis/definitions.h"

struct ptx_operand_list ptx_results(const struct ptx_insn *insn) {
    if (!insn->operand_count)
        return (struct ptx_operand_list){0};
    bool has_results = insn->row == OP_UNKNOWN
                           ? !insn->operands->is_address
                           : insn->row == OP_CALL || ptx_ops[insn->row].operands[0] == 'd';
    return has_results ? ptx_items(insn->operands) : (struct ptx_operand_list){0};
}

bool ptx_sets(const struct ptx_insn *insn, int32_t reg) {
    struct ptx_operand_list results = ptx_results(insn);
    EACH(result, &results)
        if (result->kind == OPERAND_REGISTER && result->reg == reg)
            return true;
    return false;
}

void ptx_find_definitions(const struct ptx_function *function,
                          const struct ptx_insn **definitions) {
    bool *is_set = NEW_ARRAY(bool, function->registers.count);
    memset((void *)definitions, 0, function->registers.count * sizeof *definitions);
    EACH(insn, &function->insns) {
        struct ptx_operand_list results = ptx_results(insn);
        EACH(result, &results) {
            if (result->kind != OPERAND_REGISTER)
                continue;
            definitions[result->reg] = is_set[result->reg] ? NULL : insn;
            is_set[result->reg] = true;
        }
    }
    free(is_set);
}
