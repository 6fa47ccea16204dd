// Lanes that call a function at different times get different frames, and so can never share a
// matrix instruction in it. With -G every such instruction is in a function of its own.
#include "cpu/matrix/matrix.h"

enum { SEARCH_LIMIT = 20000, DEEPEST_SEARCH = 8 }; // in instructions, and in calls

static bool leads_to_matrix(const struct ptx_insn *insn, unsigned depth, int *budget) {
    if (insn->opcode != OP_CALL || insn->operands[1].kind != OPERAND_SYMBOL)
        return ptx_ops[insn->opcode].unit == UNIT_MATRIX;
    const struct ptx_symbol *callee = insn->operands[1].symbol;
    if (callee->kind != SYMBOL_FUNCTION || depth == DEEPEST_SEARCH)
        return false;
    EACH(inner, &callee->function->insns) {
        if (--*budget < 0)
            return false;
        if (leads_to_matrix(inner, depth + 1, budget))
            return true;
    }
    return false;
}

const struct op *exec_await_late_lanes(const struct op *op, struct warp *warp) {
    bool has_straggler = false, has_partner = false;
    int budget = SEARCH_LIMIT;
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        bool is_here = path->op == op && path->frame == warp->frame;
        has_partner |= is_here && path->state == PATH_READY;
        has_straggler |= path->state == PATH_YIELDED && (is_here || path->op->run != op->run);
    }
    if (!has_partner && !(has_straggler && leads_to_matrix(op->insn, 0, &budget)))
        return op + 1;
    return warp_wait(warp, op, has_partner ? PATH_READY : PATH_YIELDED);
}
