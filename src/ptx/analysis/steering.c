// Works back from a kernel's addresses, barriers and branches to the loads that decide them.
#include "ptx/analysis/definitions.h"
#include "ptx/analysis/dependence.h"
#include "ptx/analysis/survey.h"

struct steering {
    struct survey *survey;
    const struct ptx_function *kernel;
    const struct cfg *cfg;
    bool *steers;         // by register
    bool private_steers;  // something that is loaded from shared or local memory
    bool arguments_steer; // a call's result
    bool has_news;
};

static void mark_flag(struct steering *s, bool *flag) {
    s->has_news |= !*flag;
    *flag = true;
}

static void mark_operand(struct steering *s, const struct ptx_operand *operand) {
    struct ptx_operand_list items = ptx_items(operand);
    EACH(item, &items) {
        if (item->kind == OPERAND_REGISTER)
            mark_flag(s, &s->steers[item->reg]);
        else if (item->kind == OPERAND_SPECIAL &&
                 ((item->special >= SPECIAL_WARPID && item->special <= SPECIAL_GRIDID) ||
                  (item->special >= SPECIAL_CLOCK && item->special <= SPECIAL_ENVREG2)))
            s->survey->steers |= SOURCE_UNKNOWN;
    }
}

static void mark_guard(struct steering *s, const struct ptx_insn *insn) {
    if (insn->guard != PTX_NO_REGISTER)
        mark_flag(s, &s->steers[insn->guard]);
}

static void mark_sources(struct steering *s, const struct ptx_insn *insn) {
    mark_guard(s, insn);
    for (unsigned i = ptx_results(insn).count > 0; i < insn->operand_count; i++)
        mark_operand(s, &insn->operands[i]);
}

static bool result_steers(const struct steering *s, const struct ptx_insn *insn) {
    struct ptx_operand_list results = ptx_results(insn);
    EACH(result, &results)
        if (result->kind == OPERAND_REGISTER && s->steers[result->reg])
            return true;
    return false;
}

static bool only_computes(const struct ptx_insn *insn) {
    return insn->opcode && (ptx_ops[insn->opcode].unit == UNIT_ALU || insn->space == SPACE_PARAM ||
                            (insn->opcode == OP_CALL && is_pure_call(insn)));
}

// The data that an instruction moves or multiplies has no say in what it touches.
static void mark_controls(struct steering *s, const struct ptx_insn *insn) {
    const struct ptx_op_info *row = &ptx_ops[insn->row];
    mark_guard(s, insn);
    if (row->unit == UNIT_WARP) {
        for (unsigned i = MIN(2, insn->operand_count - 1U); i < insn->operand_count; i++)
            mark_operand(s, &insn->operands[i]);
    } else if (insn->opcode == OP_BAR_RED) {
        mark_operand(s, &insn->operands[1]);
    } else if (row->addressing == ADDRESSING_SCALAR || row->addressing == ADDRESSING_ROWS) {
        mark_operand(s, &insn->operands[row->operands[0] == 'd']);
    } else if (row->flow != FLOW_MIX) {
        mark_sources(s, insn);
    }
}

static void follow_result(struct steering *s, const struct ptx_insn *insn, source_set sources,
                          bool is_in_loop) {
    struct survey *survey = s->survey;
    const struct ptx_op_info *row = &ptx_ops[insn->row];
    mark_sources(s, insn);
    if (insn->opcode == OP_LD && insn->space == SPACE_PARAM) {
        const struct ptx_variable *variable = ptx_operand_variable(&insn->operands[1]);
        if (variable && !variable->is_signature)
            mark_flag(s, &s->arguments_steer);
        return;
    }
    if ((sources & SOURCE_PRIVATE) || (sources && !insn->space))
        mark_flag(s, &s->private_steers);
    survey->steers |= sources & ~SOURCE_PRIVATE;
    // These depend on timing.
    if (insn->row == OP_ATOM || row->unit == UNIT_ASYNC || row->unit == UNIT_CONTROL)
        survey->steers |= SOURCE_UNKNOWN;
    if (!(sources & ~SOURCE_PRIVATE))
        return;
    const struct ptx_operand *value = insn->row == OP_ATOM ? &insn->operands[2] : NULL;
    survey->is_steered_by_atomics |= value != NULL;
    survey->polls |=
        is_in_loop && (ptx_has(insn, MOD_RANGE(VOLATILE, MMIO) | MOD(CAS) | MOD(EXCH)) ||
                       (value && value->kind == OPERAND_INTEGER && !value->value));
}

static void follow(struct steering *s, const struct ptx_insn *insn, bool is_in_loop) {
    source_set sources = s->survey->of_insn[insn - s->kernel->insns.items];
    if (!only_computes(insn))
        mark_controls(s, insn);
    if (result_steers(s, insn))
        follow_result(s, insn, sources, is_in_loop);
    if (!ptx_ops[insn->row].writes)
        return;
    if (insn->space == SPACE_PARAM
            ? s->arguments_steer
            : s->private_steers && (!insn->space || sources & SOURCE_PRIVATE)) {
        mark_sources(s, insn);
        s->survey->steers |= insn->source_space ? sources & ~SOURCE_PRIVATE : 0;
    }
}

// A branch does not steer if its paths meet again having only computed what does not steer.
static bool branch_steers(const struct steering *s, int32_t index) {
    for (int32_t join = index + 1, at = index; at < join; at++) {
        const struct cfg_block *block = &s->cfg->blocks.items[at];
        if (block->exit >= CFG_STOP)
            return true;
        for (uint32_t i = block->first; at > index && i < block->end; i++)
            if (!only_computes(&s->kernel->insns.items[i]) ||
                result_steers(s, &s->kernel->insns.items[i]))
                return true;
        EACH(next, &block->successors) {
            if (*next <= index)
                return true;
            join = MAX(join, *next);
        }
    }
    return false;
}

static bool blocks_share_alike(const struct steering *s) {
    enum { VARIES = ON_BLOCK | ON_MEMORY | ON_UNKNOWN };
    struct dependences d;
    unsigned all = 0;
    dependences_init(&d, s->kernel);
    EACH(insn, &s->kernel->insns) {
        bool is_shared = accesses_memory(insn) && (!insn->space || insn->space == SPACE_SHARED);
        bool is_elsewhere = accesses_memory(insn) && !is_shared;
        if (insn->guard != PTX_NO_REGISTER && s->steers[insn->guard] && !is_elsewhere)
            all |= d.of_register[insn->guard];
        for (unsigned i = 0; i < insn->operand_count; i++)
            if ((is_shared && insn->operands[i].is_address) || insn->opcode == OP_BRX)
                all |= dependence_of(&d, &insn->operands[i]);
    }
    dependences_deinit(&d);
    return !(all & VARIES) && !(s->survey->steers & SOURCE_UNKNOWN);
}

void survey_steering(struct survey *survey, const struct ptx_function *kernel,
                     const struct cfg *cfg) {
    struct steering s = {survey, kernel, cfg, NEW_ARRAY(bool, kernel->registers.count)};
    do {
        s.has_news = false;
        for (int32_t index = (int32_t)cfg->blocks.count; index--;) {
            const struct cfg_block *block = &cfg->blocks.items[index];
            if ((block->exit == CFG_BRANCH || block->exit == CFG_SWITCH) &&
                branch_steers(&s, index))
                mark_sources(&s, &kernel->insns.items[block->end]);
            for (uint32_t i = block->end; i-- > block->first;)
                follow(&s, &kernel->insns.items[i], cfg_in_loop(block));
        }
    } while (s.has_news);
    survey->blocks_share_alike = blocks_share_alike(&s);
    free(s.steers);
}
