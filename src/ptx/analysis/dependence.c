#include "ptx/analysis/dependence.h"

#include "ptx/analysis/cfg.h"

enum { DEEPEST_CALL = 6, ON_DATA = ON_MEMORY | ON_UNKNOWN };

static unsigned dependence_of_special(enum ptx_special special) {
    switch (special) {
    case SPECIAL_TID: return ON_LANE | ON_WARP;
    case SPECIAL_LANEID: return ON_LANE;
    case SPECIAL_WARPID: return ON_WARP;
    case SPECIAL_CTAID:
    case SPECIAL_SMID: return ON_BLOCK;
    default: return 0;
    }
}

unsigned dependence_of(const struct dependences *d, const struct ptx_operand *operand) {
    struct ptx_operand_list items = ptx_items(operand);
    unsigned all = 0;
    EACH(item, &items) {
        const struct ptx_variable *variable = ptx_operand_variable(item);
        if (item->kind == OPERAND_REGISTER)
            all |= d->of_register[item->reg];
        else if (item->kind == OPERAND_SPECIAL)
            all |= dependence_of_special(item->special);
        else if (variable && (variable->space == SPACE_LOCAL ||
                              (variable->is_signature && !variable->owner->is_kernel)))
            all |= ON_UNKNOWN;
    }
    return all;
}

// `passed` gathers the arguments of the next call, and `returned` has the result of the last.
static unsigned dependence_of_result(const struct dependences *d, const struct ptx_insn *insn,
                                     unsigned *passed, unsigned *returned) {
    const struct ptx_op_info *info = &ptx_ops[insn->opcode];
    unsigned from = insn->guard == PTX_NO_REGISTER ? 0 : d->of_register[insn->guard];
    for (unsigned i = 0; i < insn->operand_count; i++)
        from |= ptx_operand_role(insn, i) == 'd' ? 0 : dependence_of(d, &insn->operands[i]);
    if (insn->opcode == OP_CALL) {
        *returned = *passed | ON_UNKNOWN | ON_OTHERS;
        *passed = 0;
    } else if (insn->space == SPACE_PARAM && insn->opcode == OP_ST) {
        *passed |= from;
    } else if (insn->space == SPACE_PARAM && insn->opcode == OP_LD) {
        const struct ptx_variable *variable = ptx_operand_variable(&insn->operands[1]);
        return variable && !variable->is_signature ? *returned : from;
    }
    if (info->unit == UNIT_WARP || info->unit == UNIT_BLOCK)
        return from | ON_OTHERS;
    if (info->reads && insn->space != SPACE_CONST)
        return from | ON_MEMORY | (insn->space == SPACE_SHARED ? ON_BLOCK : 0);
    return from;
}

#define EACH_REGISTER(item, insn, are_results)                                        \
    for (unsigned index_ = 0; index_ < (insn)->operand_count; index_++)               \
        for (struct ptx_operand_list list_ = ptx_items(&(insn)->operands[index_]);    \
             list_.count && (ptx_operand_role(insn, index_) == 'd') == (are_results); \
             list_.count = 0)                                                         \
            EACH(item, &list_)                                                        \
                if ((item)->kind == OPERAND_REGISTER)

static bool spread_forward(struct dependences *d, const struct ptx_function *function) {
    unsigned passed = 0, returned = 0, news = 0;
    EACH(insn, &function->insns) {
        unsigned from = dependence_of_result(d, insn, &passed, &returned);
        EACH_REGISTER(result, insn, true) {
            news |= from & ~d->of_register[result->reg];
            d->of_register[result->reg] |= (uint8_t)from;
        }
    }
    return news;
}

static bool spread_backward(struct dependences *d, const struct ptx_function *function) {
    bool has_news = false;
    for (size_t i = function->insns.count; i--;) {
        const struct ptx_insn *insn = &function->insns.items[i];
        bool is_data = ptx_ops[insn->opcode].unit != UNIT_ALU;
        EACH_REGISTER(result, insn, true) {
            is_data |= insn->opcode != OP_SETP && d->is_data[result->reg];
        }
        EACH_REGISTER(source, insn, false) {
            has_news |= is_data && !d->is_data[source->reg];
            d->is_data[source->reg] |= is_data;
        }
    }
    return has_news;
}

static bool may_store_globally(const struct ptx_function *function, const struct ptx_insn *insn,
                               unsigned depth) {
    const struct ptx_operand *first = insn->operands;
    if (insn->opcode != OP_CALL)
        return ptx_ops[insn->opcode].writes && insn->space <= SPACE_GLOBAL &&
               !(first->kind == OPERAND_REGISTER &&
                 starts_with(function->registers.items[first->reg].name, "%SP"));
    const struct ptx_function *callee =
        first[1].kind == OPERAND_SYMBOL ? first[1].symbol->function : NULL;
    if (!callee || depth == DEEPEST_CALL)
        return true;
    EACH(inner, &callee->insns)
        if (may_store_globally(callee, inner, depth + 1))
            return true;
    return false;
}

static bool is_placed_by_data(const struct dependences *d, const struct ptx_insn *store) {
    return ptx_ops[store->opcode].addressing != ADDRESSING_SCALAR ||
           (dependence_of(d, &store->operands[store->opcode == OP_ATOM]) & ON_DATA);
}

// Blocks are in an order in which a branch's paths have met once none of them leads further ahead.
static bool filters_stores(const struct dependences *d, const struct ptx_function *function,
                           const struct cfg *cfg) {
    const struct ptx_insn *insns = function->insns.items;
    int32_t join = 0, latest_store = CFG_NONE;
    EACH(block, &cfg->blocks) {
        int32_t index = (int32_t)(block - cfg->blocks.items);
        for (const struct ptx_insn *insn = &insns[block->first]; insn < &insns[block->end];
             insn++) {
            if (!may_store_globally(function, insn, 0))
                continue;
            if (index < join || is_placed_by_data(d, insn))
                return true;
            latest_store = index;
        }
        bool is_decided =
            block->exit == CFG_SWITCH ||
            (block->exit == CFG_BRANCH && (d->of_register[insns[block->end].guard] & ON_DATA));
        if (index < join && block->exit >= CFG_STOP)
            join = INT32_MAX;
        EACH(next, &block->successors) {
            if ((is_decided || index < join) && *next <= latest_store)
                return true;
            join = is_decided || index < join ? MAX(join, *next) : join;
        }
    }
    return false;
}

void dependences_init(struct dependences *d, const struct ptx_function *function) {
    struct cfg cfg;
    *d = (struct dependences){NEW_ARRAY(uint8_t, function->registers.count),
                              NEW_ARRAY(bool, function->registers.count)};
    while (spread_forward(d, function) || spread_backward(d, function))
        continue;
    cfg_init(&cfg, function);
    d->filters_stores = filters_stores(d, function, &cfg);
    cfg_deinit(&cfg);
}

void dependences_deinit(struct dependences *d) {
    free(d->of_register);
    free(d->is_data);
}
