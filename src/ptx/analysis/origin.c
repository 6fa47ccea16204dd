#include "ptx/analysis/origin.h"

static const struct origin NONE = {.kind = ORIGIN_NONE};
static const struct origin DIFFERENCE = {.kind = ORIGIN_DIFFERENCE};

struct definition {
    const struct ptx_insn *insn;
    int32_t reg;
    bool in_loop;
};

struct analysis {
    struct origins *origins;
    VEC(struct definition) definitions;
    uint32_t *definition_counts; // by register
    bool *set_in_loop;           // by register
};

static bool may_point(struct origin origin) {
    return origin.kind >= ORIGIN_VARIABLE && origin.kind <= ORIGIN_TRACKED;
}

static bool same_origin(struct origin a, struct origin b) {
    return a.kind == b.kind && a.reg == b.reg && a.variable == b.variable;
}

struct origin origin_of(const struct origins *origins, const struct ptx_operand *operand) {
    if (operand->kind == OPERAND_REGISTER)
        return origins->of_register[operand->reg];
    const struct ptx_variable *variable = ptx_operand_variable(operand);
    return variable ? (struct origin){ORIGIN_VARIABLE, true, 0, variable} : NONE;
}

static struct origin_step copy_of(struct origin origin) {
    return (struct origin_step){RULE_COPY, origin, NONE};
}

static struct origin_step sum_of(struct origin a, struct origin b) {
    // Nothing but an offset is added to a variable's address.
    if (!may_point(b) || a.kind == ORIGIN_VARIABLE)
        return copy_of(a);
    if (!may_point(a) || b.kind == ORIGIN_VARIABLE)
        return copy_of(b);
    return (struct origin_step){RULE_EITHER, a, b};
}

// A pointer keeps its origin through a constant mask, as in aligning it or clearing a tag.
static struct origin_step masked(const struct ptx_insn *insn, struct origin a, struct origin b) {
    const struct ptx_operand *mask = &insn->operands[2];
    if (mask->kind != OPERAND_INTEGER || insn->opcode == OP_LOP3)
        return copy_of(may_point(a) || may_point(b) ? DIFFERENCE : NONE);
    uint64_t changed = (uint64_t)(insn->opcode == OP_AND ? ~mask->value : mask->value);
    if (ptx_bytes(insn->types[0]) < sizeof changed)
        changed = (uint32_t)changed;
    return copy_of(changed <= UINT16_MAX ? a : NONE);
}

static struct origin_step arithmetic_step(const struct ptx_insn *insn, const struct origin *from) {
    switch (ptx_ops[insn->opcode].flow) {
    case FLOW_COPY: return copy_of(from[0]);
    case FLOW_CONVERT: {
        // A shared address survives in 32 bits; a loaded 64-bit pointer does not.
        bool survives = ptx_bytes(insn->types[0]) == 8 || from[0].kind == ORIGIN_VARIABLE;
        return copy_of(survives && !ptx_is_float(insn->types[1]) ? from[0] : NONE);
    }
    case FLOW_SUM: return sum_of(from[0], from[1]);
    case FLOW_SUBTRACT: return copy_of(may_point(from[1]) ? DIFFERENCE : from[0]);
    case FLOW_NEGATE: return copy_of(may_point(from[0]) ? DIFFERENCE : NONE);
    case FLOW_ADDEND: return copy_of(from[2]);
    case FLOW_BITWISE: return masked(insn, from[0], from[1]);
    case FLOW_SELECT:
        if (same_origin(from[0], from[1]))
            return copy_of(from[0]);
        return insn->opcode == OP_SELP ? (struct origin_step){RULE_SELECT, from[0], from[1]}
                                       : copy_of(DIFFERENCE);
    default: return copy_of(NONE);
    }
}

struct origin_step origin_step(const struct origins *origins, const struct ptx_insn *insn,
                               int32_t result) {
    enum ptx_type type = origins->function->registers.items[result].type;
    if (ptx_bytes(type) < 4 || ptx_is_float(type) || ptx_is_float(insn->types[0]))
        return copy_of(NONE);
    bool is_packed = insn->opcode == OP_MOV && insn->operands[1].kind == OPERAND_LIST;
    if (ptx_ops[insn->opcode].flow == FLOW_FRESH || is_packed ||
        depot_piece_taken(origins->depot, insn))
        return ptx_bytes(insn->types[0]) == 8 ? (struct origin_step){RULE_SELF, NONE, NONE}
                                              : copy_of(NONE);
    if (insn->operands[0].kind == OPERAND_LIST)
        return copy_of(NONE);
    struct origin from[3] = {NONE, NONE, NONE};
    for (unsigned i = 1; i < insn->operand_count && i <= COUNT_OF(from); i++) {
        from[i - 1] = origin_of(origins, &insn->operands[i]);
        if (from[i - 1].kind == ORIGIN_DIFFERENCE)
            return copy_of(DIFFERENCE);
    }
    for (size_t i = 0; i < COUNT_OF(from); i++)
        if (from[i].kind == ORIGIN_PENDING && (i < 2 || insn->opcode != OP_SELP))
            return copy_of(from[i]);
    return arithmetic_step(insn, from);
}

static bool gives_uniform_value(const struct origins *origins, const struct ptx_insn *insn) {
    const struct ptx_variable *variable =
        insn->opcode == OP_LD ? ptx_operand_variable(&insn->operands[1]) : NULL;
    if (variable)
        return variable->space == SPACE_PARAM && !depot_is_in_frame(variable);
    return depot_piece_taken(origins->depot, insn);
}

static struct origin defined_origin(const struct analysis *a, const struct definition *definition) {
    struct origin_step step = origin_step(a->origins, definition->insn, definition->reg);
    struct origin tracked = {ORIGIN_TRACKED, false, definition->reg, NULL};
    bool set_once = a->definition_counts[definition->reg] == 1;
    if (step.rule == RULE_SELF && set_once)
        return (struct origin){ORIGIN_REGISTER, gives_uniform_value(a->origins, definition->insn),
                               definition->reg, NULL};
    if (step.rule != RULE_COPY)
        return tracked;
    // Sharing another register's origin is safe only if that cannot change while this one lives.
    if (step.a.kind == ORIGIN_REGISTER)
        return set_once || !a->set_in_loop[step.a.reg] ? step.a : tracked;
    if (step.a.kind == ORIGIN_TRACKED)
        return set_once && a->definition_counts[step.a.reg] == 1 ? step.a : tracked;
    return step.a;
}

static bool merge(struct origin *into, struct origin origin, int32_t reg) {
    struct origin old = *into;
    if (old.kind == ORIGIN_PENDING || origin.kind == ORIGIN_DIFFERENCE)
        *into = origin;
    else if (old.kind != ORIGIN_DIFFERENCE && origin.kind != ORIGIN_PENDING &&
             !same_origin(old, origin))
        *into = (struct origin){ORIGIN_TRACKED, false, reg, NULL};
    return !same_origin(old, *into);
}

static void collect_definitions(struct analysis *a, const struct cfg *cfg) {
    EACH(block, &cfg->blocks) {
        for (uint32_t i = block->first; i < block->end; i++) {
            const struct ptx_insn *insn = &a->origins->function->insns.items[i];
            if (ptx_operand_role(insn, 0) != 'd')
                continue;
            struct ptx_operand_list results = ptx_items(&insn->operands[0]);
            EACH(result, &results) {
                if (result->kind != OPERAND_REGISTER)
                    continue;
                vec_push(&a->definitions,
                         (struct definition){insn, result->reg, cfg_in_loop(block)});
                a->definition_counts[result->reg]++;
                a->set_in_loop[result->reg] |= cfg_in_loop(block);
            }
        }
    }
}

static void propagate(struct analysis *a) {
    for (bool changed = true; changed;) {
        changed = false;
        EACH(definition, &a->definitions)
            changed |= merge(&a->origins->of_register[definition->reg],
                             defined_origin(a, definition), definition->reg);
    }
}

static bool need(struct origins *origins, struct origin origin) {
    if (origin.kind != ORIGIN_TRACKED || origins->needs_companion[origin.reg])
        return false;
    origins->needs_companion[origin.reg] = true;
    return true;
}

static void find_needed_companions(struct analysis *a) {
    struct origins *origins = a->origins;
    EACH(insn, &origins->function->insns)
        for (unsigned i = 0; i < insn->operand_count; i++)
            if (insn->operands[i].is_address)
                need(origins, origin_of(origins, &insn->operands[i]));
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = a->definitions.count; i--;) {
            const struct definition *definition = &a->definitions.items[i];
            if (!origins->needs_companion[definition->reg])
                continue;
            struct origin_step step = origin_step(origins, definition->insn, definition->reg);
            changed |= need(origins, step.a);
            changed |= need(origins, step.b);
        }
    }
}

void origins_init(struct origins *origins, const struct ptx_function *function,
                  const struct cfg *cfg, const struct depot *depot) {
    size_t count = function->registers.count;
    *origins =
        (struct origins){function, depot, NEW_ARRAY(struct origin, count), NEW_ARRAY(bool, count)};
    struct analysis analysis = {origins, {0}, NEW_ARRAY(uint32_t, count), NEW_ARRAY(bool, count)};
    collect_definitions(&analysis, cfg);
    for (size_t reg = 0; reg < count; reg++)
        if (!analysis.definition_counts[reg])
            origins->of_register[reg] = NONE;
    propagate(&analysis);
    find_needed_companions(&analysis);
    vec_deinit(&analysis.definitions);
    free(analysis.definition_counts);
    free(analysis.set_in_loop);
}

void origins_deinit(struct origins *origins) {
    free(origins->of_register);
    free(origins->needs_companion);
}
