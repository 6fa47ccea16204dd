#include "ptx/analysis/use_analysis.h"

enum { MAX_FOLLOWED = 32, MAX_DISTANCE = 256 };

static void list_registers(struct use_analysis *a, size_t index) {
    const struct ptx_insn *insn = &a->function->insns.items[index];
    if (insn->guard != PTX_NO_REGISTER)
        vec_push(&a->read[index], insn->guard);
    for (unsigned i = 0; i < insn->operand_count; i++) {
        struct ptx_operand_list items = ptx_items(&insn->operands[i]);
        EACH(item, &items)
            if (item->kind == OPERAND_REGISTER)
                vec_push(ptx_operand_role(insn, i) == 'd' ? &a->written[index] : &a->read[index],
                         item->reg);
    }
}

static void count_reads(struct use_analysis *a) {
    uint32_t *definitions = NEW_ARRAY(uint32_t, a->function->registers.count); // index + 1
    EACH(block, &a->cfg->blocks) {
        uint32_t end = block->end + (block->exit == CFG_BRANCH || block->exit == CFG_SWITCH);
        for (uint32_t i = block->first; i < end; i++) {
            EACH(reg, &a->read[i])
                ++*(definitions[*reg] > block->first && definitions[*reg] <= i
                        ? &a->nearby_reads[definitions[*reg] - 1]
                        : &a->distant_reads[*reg]);
            EACH(reg, &a->written[i])
                definitions[*reg] = i + 1;
        }
    }
    free(definitions);
}

void mark_backward(const struct use_analysis *a, int32_t first, int32_t last, bool *marks) {
    for (bool changed = true; changed;) {
        changed = false;
        for (const struct cfg_block *block = &a->cfg->blocks.items[last];
             block >= &a->cfg->blocks.items[first]; block--)
            for (uint32_t i = block->end; i-- > block->first;)
                if (any_marked(&a->written[i], marks))
                    changed |= mark_all(&a->read[i], marks);
    }
}

static void find_steering(struct use_analysis *a) {
    EACH(block, &a->cfg->blocks) {
        if (!cfg_in_loop(block))
            continue;
        for (uint32_t i = block->first; i < block->end; i++)
            if (ptx_ops[a->function->insns.items[i].opcode].unit != UNIT_ALU)
                mark_all(&a->read[i], a->uses->steers);
        if (block->exit == CFG_BRANCH || block->exit == CFG_SWITCH)
            mark_all(&a->read[block->end], a->uses->steers);
    }
    mark_backward(a, 0, (int32_t)a->cfg->blocks.count - 1, a->uses->steers);
}

static bool contains(const register_list *registers, int32_t wanted) {
    EACH(reg, registers)
        if (*reg == wanted)
            return true;
    return false;
}

static bool is_followed(const register_list *followed, const struct ptx_operand *operand) {
    return operand->kind == OPERAND_REGISTER && contains(followed, operand->reg);
}

static bool is_plain_access(const struct ptx_insn *insn) {
    return (insn->opcode == OP_LD || insn->opcode == OP_ST) &&
           !ptx_has(insn, MOD_RANGE(VOLATILE, MMIO));
}

struct trail {
    uint32_t load;
    register_list followed;
    register_list replaced; // for the rest of this block, by a value that is not the load's
    size_t uses_left;
};

static void follow(const struct use_analysis *a, struct trail *trail, uint32_t definition) {
    trail->uses_left += a->nearby_reads[definition];
    trail->replaced.count = 0;
    EACH(reg, &a->written[definition]) {
        if (!contains(&trail->followed, *reg))
            trail->uses_left += a->distant_reads[*reg];
        vec_push(&trail->followed, *reg);
    }
}

// && and || lose their branches if their right side reads only what cannot fault: a variable.
static bool is_short_circuit(const struct use_analysis *a, const struct trail *trail,
                             const struct ptx_insn *insn) {
    const struct ptx_insn *insns = a->function->insns.items;
    if ((insn->opcode != OP_AND && insn->opcode != OP_OR) || insn->types[0] != PTX_PRED ||
        !ptx_operand_variable(&insns[trail->load].operands[1]))
        return false;
    // Only one side is the right side. Loads are followed last first, so the later one has it.
    EACH(other, &a->uses->selections)
        if (&insns[other->selp] == insn && other->load != trail->load)
            return false;
    return true;
}

// Returns false if the instruction uses the value outright, or may synchronise.
static bool follow_through(struct use_analysis *a, struct trail *trail, uint32_t index) {
    const struct ptx_insn *insn = &a->function->insns.items[index];
    size_t uses_here = 0;
    EACH(reg, &a->read[index])
        uses_here += contains(&trail->followed, *reg) && !contains(&trail->replaced, *reg);
    if (ptx_ops[insn->opcode].unit != UNIT_ALU && (uses_here || !is_plain_access(insn)))
        return false;
    if (uses_here > trail->uses_left)
        return false;
    trail->uses_left -= uses_here;
    if (insn->opcode == OP_SELP && uses_here == 1 &&
        !is_followed(&trail->followed, &insn->operands[3]))
        vec_push(&a->uses->selections,
                 (struct selection){trail->load, index,
                                    is_followed(&trail->followed, &insn->operands[1]), 3});
    else if (uses_here == 1 && is_short_circuit(a, trail, insn))
        vec_push(&a->uses->selections,
                 (struct selection){trail->load, index, insn->opcode == OP_AND,
                                    is_followed(&trail->followed, &insn->operands[1]) ? 2 : 1});
    else if (uses_here)
        follow(a, trail, index);
    EACH(reg, &a->written[index])
        if (!uses_here && contains(&trail->followed, *reg))
            vec_push(&trail->replaced, *reg);
    return trail->followed.count < MAX_FOLLOWED;
}

// Follows a load's value through arithmetic, as far as the end of its loop or the start of another.
// Returns whether selections account for all its uses.
static bool follow_load(struct use_analysis *a, struct trail *trail,
                        const struct cfg_block *start) {
    const struct cfg_block *blocks = a->cfg->blocks.items;
    int32_t loop = start->loop_end != CFG_NONE ? (int32_t)(start - blocks) : start->loop;
    unsigned distance = 0;
    follow(a, trail, trail->load);
    for (const struct cfg_block *block = start;
         trail->uses_left && block < blocks + a->cfg->blocks.count; block++) {
        if (block != start &&
            (block->loop != loop || block->loop_end != CFG_NONE || ++distance > MAX_DISTANCE))
            return false;
        trail->replaced.count = 0;
        for (uint32_t i = block == start ? trail->load + 1 : block->first;
             trail->uses_left && i < block->end; i++)
            if (++distance > MAX_DISTANCE || !follow_through(a, trail, i))
                return false;
    }
    return !trail->uses_left;
}

static void find_selections(struct use_analysis *a, const struct cfg_block *block) {
    for (uint32_t i = block->end; i-- > block->first;) {
        const struct ptx_insn *insn = &a->function->insns.items[i];
        bool is_shareable = insn->space == SPACE_GENERIC || insn->space == SPACE_GLOBAL ||
                            insn->space == SPACE_SHARED;
        if (insn->opcode != OP_LD || !is_shareable || !is_plain_access(insn))
            continue;
        size_t before = a->uses->selections.count;
        struct trail trail = {i};
        if (!follow_load(a, &trail, block))
            a->uses->selections.count = before;
        vec_deinit(&trail.followed);
        vec_deinit(&trail.replaced);
    }
}

void uses_init(struct uses *uses, const struct ptx_function *function, const struct cfg *cfg) {
    size_t insns = function->insns.count, registers = function->registers.count;
    *uses = (struct uses){NEW_ARRAY(bool, registers), NEW_ARRAY(bool, insns), {0}};
    struct use_analysis a = {function,
                             cfg,
                             uses,
                             NEW_ARRAY(register_list, insns),
                             NEW_ARRAY(register_list, insns),
                             NEW_ARRAY(uint32_t, insns),
                             NEW_ARRAY(uint32_t, registers)};
    for (size_t i = 0; i < insns; i++)
        list_registers(&a, i);
    count_reads(&a);
    find_steering(&a);
    find_polls(&a);
    for (size_t i = cfg->blocks.count; i--;)
        find_selections(&a, &cfg->blocks.items[i]);
    for (size_t i = 0; i < insns; i++) {
        vec_deinit(&a.read[i]);
        vec_deinit(&a.written[i]);
    }
    free(a.read);
    free(a.written);
    free(a.nearby_reads);
    free(a.distant_reads);
}

void uses_deinit(struct uses *uses) {
    free(uses->steers);
    free(uses->polls);
    vec_deinit(&uses->selections);
}
