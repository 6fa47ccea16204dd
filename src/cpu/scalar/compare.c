// Comparisons and selections.
#include "cpu/exec/floats.h"
#include "cpu/scalar/scalar.h"

enum outcome { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

static const uint8_t ACCEPTED[MODIFIER_COUNT] = {
    [MODIFIER_EQ] = EQUAL,
    [MODIFIER_NE] = LESS | GREATER,
    [MODIFIER_LT] = LESS,
    [MODIFIER_LO] = LESS,
    [MODIFIER_LE] = LESS | EQUAL,
    [MODIFIER_LS] = LESS | EQUAL,
    [MODIFIER_GT] = GREATER,
    [MODIFIER_HI] = GREATER,
    [MODIFIER_GE] = GREATER | EQUAL,
    [MODIFIER_HS] = GREATER | EQUAL,
    [MODIFIER_EQU] = UNORDERED | EQUAL,
    [MODIFIER_NEU] = UNORDERED | LESS | GREATER,
    [MODIFIER_LTU] = UNORDERED | LESS,
    [MODIFIER_LEU] = UNORDERED | LESS | EQUAL,
    [MODIFIER_GTU] = UNORDERED | GREATER,
    [MODIFIER_GEU] = UNORDERED | GREATER | EQUAL,
    [MODIFIER_NUM] = LESS | EQUAL | GREATER,
    [MODIFIER_IS_NAN] = UNORDERED,
};

static enum outcome compare(const struct ptx_insn *insn, enum ptx_type type, uint64_t a,
                            uint64_t b) {
    if (!ptx_is_float(type))
        return integer_less(type, a, b) ? LESS : integer_less(type, b, a) ? GREATER : EQUAL;
    bool flushes = ptx_has(insn, MOD(FTZ));
    double x = float_decode(type, flushes ? float_flush(type, a) : a),
           y = float_decode(type, flushes ? float_flush(type, b) : b);
    return x < y ? LESS : x > y ? GREATER : x == y ? EQUAL : UNORDERED;
}

bool scalar_integers_pass(const struct ptx_insn *insn, int64_t a, int64_t b) {
    return ACCEPTED[ptx_which(insn, MODS_TEST)] & compare(insn, PTX_S64, (uint64_t)a, (uint64_t)b);
}

static bool holds(const struct scalar *s, enum ptx_type type, unsigned shift) {
    enum outcome outcome =
        compare(s->insn, ptx_element_type(type), s->in[0] >> shift, s->in[1] >> shift);
    return ACCEPTED[ptx_which(s->insn, MODS_TEST)] & outcome;
}

static bool combined(const struct scalar *s, bool result) {
    switch (ptx_which(s->insn, MOD_RANGE(AND, XOR))) {
    case MODIFIER_AND: return result && s->in[2];
    case MODIFIER_OR: return result || s->in[2];
    case MODIFIER_XOR: return result != s->in[2];
    default: return result;
    }
}

uint64_t scalar_setp(struct scalar *s) {
    bool result = holds(s, s->type, 0), is_pair = ptx_element_type(s->type) != s->type;
    s->second = combined(s, is_pair ? holds(s, s->type, 16) : !result);
    return combined(s, result);
}

uint64_t scalar_set(struct scalar *s) {
    enum ptx_type from = s->insn->types[1], to = ptx_element_type(s->type);
    uint64_t truth = ptx_is_float(to) ? float_encode(to, 1, ROUND_NEAREST) : UINT64_MAX;
    uint64_t low = combined(s, holds(s, from, 0)) ? truth : 0;
    if (ptx_element_type(from) == from)
        return low;
    return (low & 0xffff) | (combined(s, holds(s, from, 16)) ? truth << 16 : 0);
}

uint64_t scalar_slct(struct scalar *s) {
    return compare(s->insn, s->insn->types[1], s->in[2], 0) & (GREATER | EQUAL) ? s->in[0]
                                                                                : s->in[1];
}
