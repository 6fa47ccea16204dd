// The video instructions, which work on the bytes and halves of words.
//
// Today's GPUs lack those on one part, and the code that stands in for them departs from the manual
// at the edges. These give the results of that code.
#include "cpu/scalar/scalar.h"

static bool compares(enum ptx_opcode opcode) {
    return opcode == OP_VSET || opcode == OP_VSET2 || opcode == OP_VSET4;
}

// A comparison names no type for its result.
static bool source_is_signed(const struct scalar *s, unsigned source) {
    return ptx_is_signed(s->insn->types[source + !compares(s->insn->opcode)]);
}

static int64_t selected(const struct scalar *s, unsigned source) {
    const struct ptx_operand *operand = &s->insn->operands[1 + source];
    return (int64_t)extend_bits(s->in[source] >> operand->part_bits * (operand->parts & 3),
                                operand->part_bits ?: 32, source_is_signed(s, source));
}

static int64_t clamped(const struct scalar *s, int64_t value, unsigned bits) {
    bool is_signed = ptx_is_signed(s->type);
    int64_t top = (int64_t)low_bits(bits - is_signed), bottom = is_signed ? -top - 1 : 0;
    return ptx_has(s->insn, MOD(SAT)) ? MAX(MIN(value, top), bottom) : value;
}

static int64_t operate(const struct ptx_insn *insn, int64_t a, int64_t b) {
    unsigned shift = (unsigned)(ptx_has(insn, MOD(CLAMP)) ? MIN((uint64_t)b, 32) : b & 31);
    switch (insn->opcode) {
    case OP_VADD:
    case OP_VADD2:
    case OP_VADD4: return a + b;
    case OP_VSUB:
    case OP_VSUB2:
    case OP_VSUB4: return a - b;
    case OP_VABSDIFF:
    case OP_VABSDIFF2:
    case OP_VABSDIFF4: return a < b ? b - a : a - b;
    case OP_VMIN:
    case OP_VMIN2:
    case OP_VMIN4: return MIN(a, b);
    case OP_VMAX:
    case OP_VMAX2:
    case OP_VMAX4: return MAX(a, b);
    case OP_VAVRG2:
    case OP_VAVRG4: return (a + b + (a + b >= 0)) >> 1;
    case OP_VSHL: return (int64_t)((uint64_t)a << shift);
    case OP_VSHR: return a >> shift;
    default: return scalar_integers_pass(insn, a, b);
    }
}

static int64_t saturated(const struct scalar *s, int64_t value) {
    unsigned bits = s->insn->operands[0].part_bits;
    bool is_signed = ptx_is_signed(s->type);
    if (s->insn->opcode == OP_VSHL)
        return (int32_t)clamped(s, (int64_t)extend_bits((uint64_t)value, 34, true), 32);
    if (s->insn->opcode != OP_VSHR && bits)
        return (int64_t)MIN((uint64_t)value, low_bits(bits - is_signed));
    return is_signed ? clamped(s, value, 32) : MAX(value, 0);
}

static uint64_t on_one_part(const struct scalar *s) {
    const struct ptx_insn *insn = s->insn;
    int64_t exact = operate(insn, selected(s, 0), selected(s, 1));
    uint64_t result = (uint64_t)(ptx_has(insn, MOD(SAT)) ? saturated(s, exact) : exact);
    if (insn->opcode == OP_VADD || insn->opcode == OP_VSUB)
        result = extend(PTX_S32, result);
    if (ptx_has(insn, MOD(ADD)))
        return result + s->in[2];
    if (ptx_has(insn, MODS_VIDEO)) {
        uint64_t c = extend(s->type, s->in[2]);
        bool is_less = integer_less(ptx_is_signed(s->type) ? PTX_S64 : PTX_U64, result, c);
        return is_less == ptx_has(insn, MOD(MIN)) ? result : c;
    }
    unsigned bits = insn->operands[0].part_bits ?: 32,
             shift = bits * (insn->operands[0].parts & 3U);
    uint64_t field = low_bits(bits) << shift;
    return (s->in[2] & ~field) | ((bits == 8 ? result << shift : result) & field);
}

static uint64_t multiply_and_add(const struct scalar *s) {
    const struct ptx_operand *operands = s->insn->operands;
    bool negates_product = operands[1].negated != operands[2].negated;
    bool is_signed =
        source_is_signed(s, 0) || source_is_signed(s, 1) || negates_product || operands[3].negated;
    int64_t product = (int64_t)(int32_t)selected(s, 0) * (int32_t)selected(s, 1),
            c = (int32_t)s->in[2];
    int64_t sum = (negates_product ? -product : product) + (operands[3].negated ? -c : c) +
                  ptx_has(s->insn, MOD(PLUS_ONE));
    unsigned shift = ptx_has(s->insn, MOD(SHR7)) ? 7 : ptx_has(s->insn, MOD(SHR15)) ? 15 : 0;
    sum = is_signed ? sum >> shift : (int64_t)((uint64_t)sum >> shift);
    return ptx_has(s->insn, MOD(SAT)) ? saturate(is_signed ? PTX_S32 : PTX_U32, sum)
                                      : (uint64_t)sum;
}

// A selector picks from the parts of both sources.
static int64_t picked(const struct scalar *s, unsigned source, unsigned position, unsigned bits) {
    const struct ptx_operand *operand = &s->insn->operands[1 + source];
    unsigned part =
        operand->part_bits ? operand->parts >> 4 * position & 7U : source * 32 / bits + position;
    return (int64_t)extend_bits((s->in[1] << 32 | (uint32_t)s->in[0]) >> part * bits % 64, bits,
                                source_is_signed(s, source));
}

static uint64_t on_each_part(const struct scalar *s, unsigned bits) {
    const struct ptx_operand *mask = &s->insn->operands[0];
    uint64_t result = s->in[2];
    for (unsigned i = 0; i < (mask->part_bits ? mask->count : 32 / bits); i++) {
        unsigned position = mask->part_bits ? mask->parts >> 4 * i & 3U : i,
                 shift = position * bits;
        uint64_t part = (uint64_t)clamped(
            s, operate(s->insn, picked(s, 0, position, bits), picked(s, 1, position, bits)), bits);
        result = ptx_has(s->insn, MOD(ADD))
                     ? result + part
                     : (result & ~(low_bits(bits) << shift)) | (part & low_bits(bits)) << shift;
    }
    return result;
}

uint64_t scalar_video(struct scalar *s) {
    if (s->insn->opcode == OP_VMAD)
        return multiply_and_add(s);
    if (s->insn->opcode < OP_VADD2)
        return on_one_part(s);
    return on_each_part(s, s->insn->opcode < OP_VADD4 ? 16 : 8);
}
