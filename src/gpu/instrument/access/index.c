// Finds the cheapest test that an access allows.
//
// Most global accesses are a parameter plus a 32-bit index times a constant. The host can work out
// which indices are sound, which leaves the device one comparison, alignment included. Most shared
// ones are a variable plus some function of the thread's index, and need no test at all if that
// function's range is known.
#include "gpu/instrument/rewriter.h"

enum { MAX_DISTANCE = 128, MAX_SCALE = 1 << 20, MAX_STEPS = 64 };

// The latest instruction before `user` that sets the register, if no label comes between them.
static const struct ptx_insn *set_nearby(const struct rewriter *r, const struct ptx_insn *user,
                                         int32_t reg) {
    for (const struct ptx_insn *insn = user;
         insn > r->function->insns.items && user - insn < MAX_DISTANCE && follows_directly(insn);)
        if (ptx_sets(--insn, reg))
            return insn;
    return NULL;
}

// The instruction that gave the operand the value that `user` sees; NULL if that depends on the
// path.
static const struct ptx_insn *source_of(const struct rewriter *r, const struct ptx_insn *user,
                                        const struct ptx_operand *operand) {
    if (operand->kind != OPERAND_REGISTER)
        return NULL;
    const struct ptx_insn *source =
        r->definition[operand->reg] ?: set_nearby(r, user, operand->reg);
    return source && source < user && source->guard == PTX_NO_REGISTER &&
                   source->operands[0].kind == OPERAND_REGISTER && !ptx_has(source, MOD(SAT))
               ? source
               : NULL;
}

static bool is_parameter_itself(const struct rewriter *r, const struct ptx_insn *user,
                                const struct ptx_operand *operand, int32_t root_register) {
    while (operand->kind == OPERAND_REGISTER && operand->reg != root_register) {
        user = source_of(r, user, operand);
        if (!user || (user->opcode != OP_MOV && user->opcode != OP_CVTA))
            return false;
        operand = &user->operands[1];
    }
    return operand->kind == OPERAND_REGISTER;
}

// Matches index * scale, widened to 64 bits. Returns the instruction that reads the index.
static const struct ptx_insn *match_product(const struct rewriter *r, const struct ptx_insn *insn,
                                            struct scaled_index *index) {
    const struct ptx_operand *factor = insn && insn->operand_count > 2 ? &insn->operands[2] : NULL;
    bool is_constant = factor && factor->kind == OPERAND_INTEGER && factor->value > 0 &&
                       factor->value <= MAX_SCALE;
    if (is_constant && (insn->opcode == OP_MUL || insn->opcode == OP_MAD) &&
        ptx_has(insn, MOD(WIDE)) && ptx_bytes(insn->types[0]) == 4) {
        index->scale = (uint32_t)factor->value;
        index->is_signed = ptx_is_signed(insn->types[0]);
        return insn;
    }
    index->scale = 1;
    if (is_constant && insn->opcode == OP_SHL && factor->value < 20)
        index->scale <<= factor->value;
    else if (is_constant && insn->opcode == OP_MUL && ptx_has(insn, MOD(LO)))
        index->scale = (uint32_t)factor->value;
    if (index->scale > 1)
        insn = source_of(r, insn, &insn->operands[1]);
    if (!insn || insn->opcode != OP_CVT ||
        (insn->types[1] != PTX_S32 && insn->types[1] != PTX_U32) ||
        (insn->types[0] != PTX_S64 && insn->types[0] != PTX_U64))
        return NULL;
    index->is_signed = insn->types[1] == PTX_S32;
    return insn;
}

static bool is_unchanged(const struct rewriter *r, int32_t reg, const struct ptx_insn *from,
                         const struct ptx_insn *to) {
    if (r->definition[reg])
        return r->definition[reg] < from;
    for (; from < to && to - from < MAX_DISTANCE && !ptx_sets(from, reg) &&
           follows_directly(from + 1);)
        from++;
    return from == to;
}

bool find_index(struct rewriter *r, const struct use *use, struct scaled_index *index) {
    if (root_of_use(r, use) == NO_ROOT)
        return false;
    int32_t root = origin_of(&r->origins, use->address).reg;
    const struct ptx_insn *sum = source_of(r, use->insn, use->address), *reader = NULL;
    if (sum && sum->opcode == OP_MAD && is_parameter_itself(r, sum, &sum->operands[3], root))
        reader = match_product(r, sum, index);
    for (unsigned side = 1; sum && sum->opcode == OP_ADD && side <= 2 && !reader; side++) {
        const struct ptx_insn *product = source_of(r, sum, &sum->operands[3 - side]);
        if (is_parameter_itself(r, sum, &sum->operands[side], root) && product &&
            product->opcode != OP_MAD)
            reader = match_product(r, product, index);
    }
    index->operand = reader ? &reader->operands[1] : NULL;
    return reader && index->operand->kind == OPERAND_REGISTER &&
           register_bits(r, index->operand->reg) == 32 &&
           is_unchanged(r, index->operand->reg, reader, use->insn);
}

// The values that a register may have: multiples of `step` from 0 to `most`, plus the address of
// `variable` if there is one.
struct span_of_values {
    bool is_known;
    uint64_t most, step;
    const struct ptx_variable *variable;
};

static struct span_of_values numbers(uint64_t most, uint64_t step) {
    return (struct span_of_values){most <= INT32_MAX, most,
                                   MIN(step & -step ?: MAX_SCALE, MAX_SCALE)};
}

static struct span_of_values sum_of(struct span_of_values a, struct span_of_values b) {
    struct span_of_values sum = numbers(a.most + b.most, MIN(a.step, b.step));
    sum.is_known &= a.is_known && b.is_known && !(a.variable && b.variable);
    sum.variable = a.variable ?: b.variable;
    return sum;
}

static bool is_number(struct span_of_values values) {
    return values.is_known && !values.variable;
}

static struct span_of_values product_of(struct span_of_values a, struct span_of_values b) {
    return is_number(a) && is_number(b) ? numbers(a.most * b.most, a.step * b.step)
                                        : (struct span_of_values){0};
}

static struct span_of_values values_of(struct rewriter *r, const struct ptx_insn *user,
                                       const struct ptx_operand *operand, unsigned *steps);

static struct span_of_values result_of(struct rewriter *r, const struct ptx_insn *insn,
                                       unsigned *steps) {
    static const struct span_of_values UNKNOWN;
    if (ptx_ops[insn->opcode].unit != UNIT_ALU || ptx_is_float(insn->types[0]) ||
        ptx_bytes(insn->types[0]) < 4 || ptx_has(insn, MOD(HI)))
        return UNKNOWN;
    const struct ptx_operand *second = &insn->operands[insn->operand_count > 2 ? 2 : 1];
    struct span_of_values a = values_of(r, insn, &insn->operands[1], steps),
                          b = insn->operand_count > 2 ? values_of(r, insn, second, steps) : a;
    bool is_shift = second->kind == OPERAND_INTEGER && b.is_known && b.most < 31;
    switch (insn->opcode) {
    case OP_MOV: return a;
    case OP_CVT: return ptx_is_float(insn->types[1]) || ptx_bytes(insn->types[1]) < 4 ? UNKNOWN : a;
    case OP_ADD: return sum_of(a, b);
    case OP_OR:
    case OP_XOR: return is_number(a) && is_number(b) ? sum_of(a, b) : UNKNOWN;
    case OP_MUL: return product_of(a, b);
    case OP_MAD: return sum_of(product_of(a, b), values_of(r, insn, &insn->operands[3], steps));
    case OP_SHL: return is_shift ? product_of(a, numbers(1UL << b.most, 1UL << b.most)) : UNKNOWN;
    case OP_SHR: return is_shift && is_number(a) ? numbers(a.most >> b.most, 1) : UNKNOWN;
    case OP_AND:
        if (is_number(a) && is_number(b))
            return numbers(MIN(a.most, b.most), MAX(a.step, b.step));
        return is_number(a) ? a : is_number(b) ? b : UNKNOWN;
    default: return UNKNOWN;
    }
}

static struct span_of_values values_of(struct rewriter *r, const struct ptx_insn *user,
                                       const struct ptx_operand *operand, unsigned *steps) {
    const struct ptx_variable *variable = ptx_operand_variable(operand);
    const uint32_t *shape = r->job->options.largest_block;
    if (operand->kind == OPERAND_INTEGER)
        return numbers((uint64_t)operand->value, (uint64_t)operand->value);
    if (variable && variable->space == SPACE_SHARED && !operand->value)
        return (struct span_of_values){true, 0, MIN(variable->align, MAX_SCALE), variable};
    if (operand->kind == OPERAND_SPECIAL && operand->special <= SPECIAL_NTID && shape[0]) {
        r->job->code->assumes_block = true;
        return numbers(shape[operand->axis] - (operand->special == SPECIAL_TID), 1);
    }
    const struct ptx_insn *source = ++*steps <= MAX_STEPS ? source_of(r, user, operand) : NULL;
    return source ? result_of(r, source, steps) : (struct span_of_values){0};
}

bool is_provably_sound(struct rewriter *r, const struct use *use) {
    if (use->space != SPACE_SHARED || use->rows || use->address->kind != OPERAND_REGISTER)
        return false;
    unsigned steps = 0;
    struct span_of_values values = values_of(r, use->insn, use->address, &steps);
    int64_t offset = use->address->value;
    return values.is_known && values.variable && offset >= 0 && values.step >= use->size &&
           offset % use->size == 0 &&
           values.most + (uint64_t)offset + use->size <= values.variable->size;
}
