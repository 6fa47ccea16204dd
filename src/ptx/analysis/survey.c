#include "ptx/analysis/survey.h"

#include "ptx/analysis/definitions.h"
#include "ptx/analysis/origin.h"

enum { DEEPEST_PURE_CALL = 4 };

struct surveyor {
    struct survey *survey;
    const struct ptx_function *kernel;
    struct origins origins;
    const struct ptx_insn **definition;
    source_set *of_register;
    struct map visited; // functions
};

static const struct ptx_function *callee_of(const struct ptx_insn *call) {
    const struct ptx_operand *callee = &call->operands[1];
    return callee->kind == OPERAND_SYMBOL ? callee->symbol->function : NULL;
}

static bool is_pure(const struct ptx_function *function, unsigned depth) {
    if (!function || !function->has_body || depth == DEEPEST_PURE_CALL)
        return false;
    if (starts_with(function->name, "__internal_")) // the maths library's
        return true;
    EACH(insn, &function->insns) {
        bool divides =
            (insn->opcode == OP_DIV || insn->opcode == OP_REM) && !ptx_is_float(insn->types[0]);
        bool computes = insn->opcode && ptx_ops[insn->opcode].unit == UNIT_ALU && !divides;
        if (!computes && insn->space != SPACE_PARAM && insn->opcode != OP_BRA &&
            insn->opcode != OP_RET &&
            !(insn->opcode == OP_CALL && is_pure(callee_of(insn), depth + 1)))
            return false;
    }
    return true;
}

bool is_pure_call(const struct ptx_insn *call) {
    return is_pure(callee_of(call), 0);
}

bool is_device_atomic(const struct ptx_insn *insn) {
    return (insn->row == OP_ATOM || insn->row == OP_RED ||
            ptx_has(insn, MOD_RANGE(RELAXED, RELEASE))) &&
           !ptx_has(insn, MOD(CTA) | MOD(CLUSTER));
}

static source_set add_source(struct survey *survey, struct pointer_source source) {
    size_t index = 0;
    while (index < survey->sources.count &&
           memcmp(&survey->sources.items[index], &source, sizeof source) != 0)
        index++;
    if (index == MAX_POINTER_SOURCES)
        return SOURCE_UNKNOWN;
    if (index == survey->sources.count)
        vec_push(&survey->sources, source);
    return UINT64_C(1) << index;
}

// Of a register that is its own origin.
static source_set own_source(struct surveyor *s, const struct ptx_insn *insn, int32_t reg) {
    if (depot_piece_taken(s->origins.depot, insn))
        return SOURCE_PRIVATE;
    if (insn->opcode != OP_LD || insn->space != SPACE_PARAM)
        return SOURCE_UNKNOWN;
    const struct ptx_operand *address = &insn->operands[1];
    const struct ptx_insn *copy =
        address->kind == OPERAND_REGISTER ? s->definition[address->reg] : NULL;
    const struct ptx_variable *variable = ptx_operand_variable(
        copy && copy->opcode == OP_MOV && !copy->operands[1].value ? &copy->operands[1] : address);
    uint32_t offset = (uint32_t)address->value;
    for (const struct ptx_operand *result = ptx_results(insn).items;
         result->kind != OPERAND_REGISTER || result->reg != reg; result++)
        offset += sizeof(uint64_t);
    EACH(parameter, &s->kernel->parameters)
        if (*parameter == variable && offset + sizeof(uint64_t) <= variable->size)
            return add_source(
                s->survey, (struct pointer_source){
                               NULL, (uint32_t)(parameter - s->kernel->parameters.items), offset});
    return SOURCE_UNKNOWN;
}

static source_set sources_of(struct surveyor *s, struct origin origin) {
    if (origin.kind == ORIGIN_TRACKED)
        return s->of_register[origin.reg];
    if (origin.kind == ORIGIN_REGISTER)
        return s->definition[origin.reg] ? own_source(s, s->definition[origin.reg], origin.reg)
                                         : SOURCE_UNKNOWN;
    if (origin.kind != ORIGIN_VARIABLE)
        return origin.kind == ORIGIN_DIFFERENCE ? SOURCE_UNKNOWN : 0;
    enum ptx_space space = origin.variable->space;
    return space == SPACE_GLOBAL || space == SPACE_CONST
               ? add_source(s->survey, (struct pointer_source){origin.variable})
               : SOURCE_PRIVATE;
}

static bool spread_sources(struct surveyor *s) {
    source_set news = 0;
    EACH(insn, &s->kernel->insns) {
        struct ptx_operand_list results = ptx_results(insn);
        EACH(result, &results) {
            if (result->kind != OPERAND_REGISTER || !s->origins.needs_companion[result->reg])
                continue;
            struct origin_step step = insn->opcode ? origin_step(&s->origins, insn, result->reg)
                                                   : (struct origin_step){RULE_SELF};
            source_set found = step.rule == RULE_SELF
                                   ? own_source(s, insn, result->reg)
                                   : sources_of(s, step.a) | sources_of(s, step.b);
            news |= found & ~s->of_register[result->reg];
            s->of_register[result->reg] |= found;
        }
    }
    return news;
}

static bool is_private(enum ptx_space space) {
    return space == SPACE_SHARED || space == SPACE_LOCAL;
}

static source_set sources_of_address(struct surveyor *s, const struct ptx_operand *address) {
    return address->kind == OPERAND_LIST
               ? SOURCE_UNKNOWN
               : sources_of(s, origin_of(&s->origins, address)) ?: SOURCE_UNKNOWN;
}

// A copy's first address is its destination, and its second its source.
static void note_copy(struct surveyor *s, const struct ptx_insn *insn, source_set *all) {
    source_set to =
                   is_private(insn->space) ? SOURCE_PRIVATE : sources_of_address(s, insn->operands),
               from = is_private(insn->source_space) ? SOURCE_PRIVATE
                                                     : sources_of_address(s, insn->operands + 1);
    s->survey->writes |= to;
    s->survey->reads |= from;
    *all = to | from;
}

static void note_access(struct survey *survey, const struct ptx_insn *insn, source_set sources) {
    const struct ptx_op_info *row = &ptx_ops[insn->row];
    if (is_device_atomic(insn) && row->writes) {
        survey->updates |= sources;
    } else {
        survey->reads |= row->reads ? sources : 0;
        survey->writes |= row->writes ? sources : 0;
    }
    survey->signals |= sources != SOURCE_PRIVATE && row->writes &&
                       ptx_has(insn, MOD_RANGE(VOLATILE, MMIO) | MOD(SYS));
}

static void visit_callee(struct surveyor *s, const struct ptx_insn *call);

// Nothing is known of a called function's pointers, or of what it does with a value.
static void note_in_callee(struct surveyor *s, const struct ptx_insn *insn) {
    struct survey *survey = s->survey;
    if (insn->opcode == OP_CALL)
        visit_callee(s, insn);
    survey->signals |= insn->opcode == OP_MEMBAR && ptx_has(insn, MOD(SYS));
    if (!accesses_memory(insn) || is_private(insn->space))
        return;
    note_access(survey, insn, SOURCE_UNKNOWN);
    survey->is_steered_by_atomics |= insn->row == OP_ATOM;
    survey->polls |=
        ptx_ops[insn->row].reads && ptx_has(insn, MOD_RANGE(VOLATILE, MMIO) | MOD(CAS) | MOD(EXCH));
}

static void visit_callee(struct surveyor *s, const struct ptx_insn *call) {
    const struct ptx_function *callee = callee_of(call);
    struct survey *survey = s->survey;
    if (is_pure_call(call) ||
        (callee && !callee->has_body && !strcmp(callee->name, "__assertfail")))
        return;
    survey->steers |= SOURCE_UNKNOWN;
    if (callee && !callee->has_body && !strcmp(callee->name, "vprintf"))
        return;
    if (!callee || !callee->has_body) {
        survey->reads |= SOURCE_UNKNOWN;
        survey->writes |= SOURCE_UNKNOWN;
        survey->is_steered_by_atomics = true;
    } else if (!map_get(&s->visited, &callee, sizeof(void *))) {
        *map_place(&s->visited, &callee, sizeof(void *)) = s;
        EACH(insn, &callee->insns)
            note_in_callee(s, insn);
    }
}

static void note_in_kernel(struct surveyor *s, const struct ptx_insn *insn, source_set *sources) {
    const struct ptx_op_info *row = &ptx_ops[insn->row];
    s->survey->signals |=
        (insn->opcode == OP_MEMBAR || insn->opcode == OP_FENCE) && ptx_has(insn, MOD(SYS));
    if (insn->opcode == OP_CALL) {
        visit_callee(s, insn);
    } else if (!insn->row || (accesses_memory(insn) && row->unit == UNIT_NONE)) {
        s->survey->reads |= *sources = SOURCE_UNKNOWN;
        s->survey->writes |= SOURCE_UNKNOWN;
    } else if (accesses_memory(insn) && insn->source_space) {
        note_copy(s, insn, sources);
    } else if (accesses_memory(insn)) {
        bool is_on_chip = is_private(insn->space) || row->addressing == ADDRESSING_DESCRIPTOR ||
                          row->addressing == ADDRESSING_BARRIER;
        *sources = is_on_chip ? SOURCE_PRIVATE
                              : sources_of_address(s, &insn->operands[row->operands[0] == 'd']);
        note_access(s->survey, insn, *sources);
    }
}

void survey_init(struct survey *survey, const struct source_map *map,
                 const struct ptx_function *kernel) {
    struct cfg cfg;
    struct depot depot;
    size_t registers = kernel->registers.count;
    struct surveyor s = {survey, kernel,
                         .definition = NEW_ARRAY(const struct ptx_insn *, registers),
                         NEW_ARRAY(source_set, registers)};
    *survey = (struct survey){.of_insn = NEW_ARRAY(source_set, kernel->insns.count)};
    cfg_init(&cfg, kernel);
    depot_init(&depot, map, kernel);
    origins_init(&s.origins, kernel, &cfg, &depot);
    ptx_find_definitions(kernel, s.definition);
    while (spread_sources(&s))
        continue;
    EACH(insn, &kernel->insns)
        note_in_kernel(&s, insn, &survey->of_insn[insn - kernel->insns.items]);
    survey_steering(survey, kernel, &cfg);

    origins_deinit(&s.origins);
    depot_deinit(&depot);
    cfg_deinit(&cfg);
    map_deinit(&s.visited);
    free(s.definition);
    free(s.of_register);
}
