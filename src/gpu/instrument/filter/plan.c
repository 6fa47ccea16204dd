#include "gpu/instrument/filter/plan.h"

#include "gpu/instrument/rewriter.h"

enum { LARGEST_GRANULE_SHIFT = 4, MOST_ACCESSES = 768 };

static bool is_whole_barrier(const struct ptx_insn *insn) {
    return insn->opcode == OP_BAR_SYNC ? insn->operand_count == 1
                                       : insn->opcode == OP_BAR_RED && insn->operand_count == 3;
}

// It knows no order but that of whole barriers, so a kernel with any other would always be suspect.
static bool can_follow(const struct ptx_insn *insn) {
    struct use uses[MAX_USES];
    switch (insn->opcode ? ptx_ops[insn->opcode].unit : UNIT_NONE) {
    case UNIT_ALU:
    case UNIT_CONTROL: return true;
    case UNIT_HINT: return insn->opcode != OP_GRID_RELEASE;
    case UNIT_WARP: return insn->opcode == OP_BAR_WARP || ptx_has(insn, MOD(SYNC));
    case UNIT_BLOCK: return is_whole_barrier(insn);
    case UNIT_MEMORY:
        return find_uses(insn, uses) && !ptx_has(insn, MOD_RANGE(ACQUIRE, MMIO) | MOD(PEER));
    default: return false;
    }
}

static void note_access(struct filter_plan *plan, const struct ptx_insn *insn, source_set sources) {
    struct use uses[MAX_USES];
    if (!find_uses(insn, uses))
        return;
    bool may_be_shared = insn->space == SPACE_SHARED || !insn->space;
    unsigned shift = uses->writes ? (unsigned)__builtin_ctz(uses->size) : LARGEST_GRANULE_SHIFT;
    plan->uses_shared |= may_be_shared;
    if (may_be_shared)
        plan->shared_shift = MIN(plan->shared_shift, shift);
    if (sources != SOURCE_PRIVATE)
        plan->global_shift = MIN(plan->global_shift, shift);
}

void filter_plan_init(struct filter_plan *plan, const struct source_map *map,
                      const struct ptx_function *kernel) {
    size_t accesses = 0;
    *plan = (struct filter_plan){
        .can_follow = !is_unoptimised(kernel), LARGEST_GRANULE_SHIFT, LARGEST_GRANULE_SHIFT};
    survey_init(&plan->survey, map, kernel);
    EACH(insn, &kernel->insns) {
        plan->can_follow &= can_follow(insn);
        plan->barriers += is_whole_barrier(insn);
        accesses += accesses_memory(insn);
        if (accesses_memory(insn))
            note_access(plan, insn, plan->survey.of_insn[insn - kernel->insns.items]);
    }
    EACH(variable, &kernel->variables)
        plan->can_follow &=
            (*variable)->space != SPACE_LOCAL || (*variable)->align >= sizeof(uint32_t);
    plan->can_follow &= accesses <= MOST_ACCESSES;
}
