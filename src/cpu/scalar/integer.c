// Integer arithmetic and bit operations.
#include "cpu/scalar/scalar.h"

typedef unsigned __int128 uint128;

static unsigned bits_of(const struct scalar *s) {
    return 8 * ptx_bytes(s->type);
}

static __int128 value(const struct scalar *s, unsigned index) {
    return integer_value(s->type, s->in[index]);
}

static uint64_t raw(const struct scalar *s, unsigned index) {
    return s->in[index] & low_bits(bits_of(s));
}

static uint64_t add_with_carry(struct scalar *s, uint64_t a, uint64_t b, uint64_t carry) {
    uint128 sum = (uint128)(a & low_bits(bits_of(s))) + (b & low_bits(bits_of(s))) + carry;
    s->second = (uint64_t)(sum >> bits_of(s));
    return (uint64_t)sum;
}

static uint64_t do_add(struct scalar *s) {
    if (ptx_has(s->insn, MOD(SAT)))
        return saturate(s->type, value(s, 0) + value(s, 1));
    return add_with_carry(s, s->in[0], s->in[1], s->in[2]);
}

static uint64_t do_sub(struct scalar *s) {
    if (ptx_has(s->insn, MOD(SAT)))
        return saturate(s->type, value(s, 0) - value(s, 1));
    uint64_t difference = add_with_carry(s, s->in[0], ~s->in[1], !s->in[2]);
    s->second = !s->second;
    return difference;
}

static uint64_t do_mul(struct scalar *s) {
    bool is_24 = s->insn->opcode == OP_MUL24 || s->insn->opcode == OP_MAD24;
    __int128 a = value(s, 0), b = value(s, 1);
    if (is_24) {
        a = (int64_t)extend_bits(s->in[0], 24, ptx_is_signed(s->type));
        b = (int64_t)extend_bits(s->in[1], 24, ptx_is_signed(s->type));
    }
    unsigned shift = !ptx_has(s->insn, MOD(HI)) ? 0 : is_24 ? 16 : bits_of(s);
    return (uint64_t)((uint128)a * (uint128)b >> shift);
}

static uint64_t do_mad(struct scalar *s) {
    if (ptx_has(s->insn, MOD(WIDE)))
        return do_mul(s) + s->in[2];
    if (ptx_has(s->insn, MOD(SAT)))
        return saturate(s->type, integer_value(s->type, do_mul(s)) + value(s, 2));
    return add_with_carry(s, do_mul(s), s->in[2], s->in[3]);
}

static uint64_t do_sad(struct scalar *s) {
    __int128 difference = value(s, 0) - value(s, 1);
    return s->in[2] + (uint64_t)(difference < 0 ? -difference : difference);
}

static uint64_t do_dot(struct scalar *s) {
    unsigned count = s->insn->opcode == OP_DP4A ? 4 : 2, a_bits = 32 / count;
    uint64_t sum = s->in[2], b = ptx_has(s->insn, MOD(HI)) ? s->in[1] >> 16 : s->in[1];
    for (unsigned i = 0; i < count; i++)
        sum += extend_bits(s->in[0] >> i * a_bits, a_bits, ptx_is_signed(s->type)) *
               extend_bits(b >> i * 8, 8, ptx_is_signed(s->insn->types[1]));
    return sum;
}

// The manual leaves division by zero open; this is what hardware gives.
static uint64_t do_div(struct scalar *s) {
    uint64_t a = extend(s->type, s->in[0]), b = extend(s->type, s->in[1]);
    bool wants_remainder = s->insn->opcode == OP_REM;
    if (!b)
        return UINT64_MAX;
    if (!ptx_is_signed(s->type))
        return wants_remainder ? a % b : a / b;
    if (b == UINT64_MAX)
        return wants_remainder ? 0 : -a;
    return (uint64_t)(wants_remainder ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b);
}

static uint64_t do_abs(struct scalar *s) {
    return value(s, 0) < 0 ? -s->in[0] : s->in[0];
}

static uint64_t do_extreme(struct scalar *s) {
    unsigned chosen = (value(s, 0) < value(s, 1)) != (s->insn->opcode == OP_MIN);
    return ptx_has(s->insn, MOD(RELU)) && value(s, chosen) < 0 ? 0 : s->in[chosen];
}

static uint64_t do_simple(struct scalar *s) {
    switch (s->insn->opcode) {
    case OP_NEG: return -s->in[0];
    case OP_AND: return s->in[0] & s->in[1];
    case OP_OR: return s->in[0] | s->in[1];
    case OP_XOR: return s->in[0] ^ s->in[1];
    case OP_NOT: return ~s->in[0];
    case OP_CNOT: return !raw(s, 0);
    case OP_POPC: return (uint64_t)__builtin_popcountll(raw(s, 0));
    case OP_SELP: return s->in[2] ? s->in[0] : s->in[1];
    default: return s->in[0];
    }
}

static uint64_t do_lop3(struct scalar *s) {
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if (s->in[3] >> row & 1)
            result |= (row & 4 ? s->in[0] : ~s->in[0]) & (row & 2 ? s->in[1] : ~s->in[1]) &
                      (row & 1 ? s->in[2] : ~s->in[2]);
    bool is_set = (uint32_t)result;
    s->second = ptx_has(s->insn, MOD(AND)) ? is_set && s->in[4] : is_set || s->in[4];
    return result;
}

static uint64_t do_shift(struct scalar *s) {
    unsigned count = MIN((uint32_t)s->in[1], 64);
    return s->insn->opcode == OP_SHL ? (uint64_t)((uint128)s->in[0] << count)
                                     : (uint64_t)(value(s, 0) >> count);
}

static unsigned bit_count(const struct scalar *s, unsigned index) {
    return ptx_has(s->insn, MOD(CLAMP)) ? MIN((uint32_t)s->in[index], 32) : s->in[index] & 31;
}

static uint64_t do_shf(struct scalar *s) {
    uint64_t both = s->in[1] << 32 | raw(s, 0);
    return ptx_has(s->insn, MOD(LEFT)) ? both << bit_count(s, 2) >> 32 : both >> bit_count(s, 2);
}

static uint64_t do_bfe(struct scalar *s) {
    unsigned start = s->in[1] & 0xff, length = s->in[2] & 0xff;
    uint64_t field = (uint64_t)(value(s, 0) >> MIN(start, 64));
    return length ? extend_bits(field, MIN(length, 64), ptx_is_signed(s->type)) : 0;
}

static uint64_t do_bfi(struct scalar *s) {
    unsigned start = s->in[2] & 0xff;
    if (start >= 64)
        return s->in[1];
    uint64_t field = low_bits(s->in[3] & 0xff) << start;
    return (s->in[1] & ~field) | (s->in[0] << start & field);
}

static uint64_t do_prmt(struct scalar *s) {
    // Each mode is four fixed selectors of the general form, chosen by the low bits.
    static const uint16_t selectors[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
        {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
        {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232},
    };
    enum ptx_modifier mode = ptx_which(s->insn, MOD_RANGE(F4E, RC16));
    uint64_t selector =
        mode == MODIFIER_COUNT ? s->in[2] : selectors[mode - MODIFIER_F4E][s->in[2] & 3];
    uint64_t bytes = s->in[1] << 32 | raw(s, 0), result = 0;
    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint64_t do_brev(struct scalar *s) {
    uint64_t bits = __builtin_bswap64(s->in[0]);
    bits = (bits & 0xf0f0f0f0f0f0f0f0) >> 4 | (bits & 0x0f0f0f0f0f0f0f0f) << 4;
    bits = (bits & 0xcccccccccccccccc) >> 2 | (bits & 0x3333333333333333) << 2;
    bits = (bits & 0xaaaaaaaaaaaaaaaa) >> 1 | (bits & 0x5555555555555555) << 1;
    return bits >> (64 - bits_of(s));
}

static uint64_t do_szext(struct scalar *s) {
    return bit_count(s, 1) ? extend_bits(s->in[0], bit_count(s, 1), ptx_is_signed(s->type)) : 0;
}

static uint64_t do_bmsk(struct scalar *s) {
    return low_bits(bit_count(s, 1)) << bit_count(s, 0);
}

static uint64_t do_clz(struct scalar *s) {
    return raw(s, 0) ? (unsigned)__builtin_clzll(raw(s, 0)) - (64 - bits_of(s)) : bits_of(s);
}

static uint64_t do_bfind(struct scalar *s) {
    uint64_t bits = (uint64_t)(value(s, 0) < 0 ? ~value(s, 0) : value(s, 0));
    if (!bits)
        return UINT32_MAX;
    unsigned position = 63 - (unsigned)__builtin_clzll(bits);
    return ptx_has(s->insn, MOD(SHIFTAMT)) ? bits_of(s) - 1 - position : position;
}

static uint64_t do_fns(struct scalar *s) {
    uint32_t position = (uint32_t)s->in[1];
    int64_t offset = (int32_t)s->in[2], left = offset < 0 ? -offset : offset;
    for (; position < 32; position += offset < 0 ? UINT32_MAX : 1) {
        if ((s->in[0] >> position & 1) && --left <= 0)
            return position;
        if (!offset)
            break;
    }
    return UINT32_MAX;
}

static uint64_t do_halves(struct scalar *s) {
    uint64_t both = 0;
    for (unsigned shift = 0; shift < 32; shift += 16) {
        struct scalar half = {
            s->insn, ptx_element_type(s->type), {s->in[0] >> shift, s->in[1] >> shift}};
        both |= (uint64_t)(uint16_t)(s->insn->opcode == OP_ADD ? do_add : do_extreme)(&half)
                << shift;
    }
    return both;
}

scalar_function *scalar_lookup_integer(const struct ptx_insn *insn) {
    static scalar_function *const functions[OP_COUNT] = {
        [OP_ADD] = do_add,     [OP_ADDC] = do_add,    [OP_SUB] = do_sub,     [OP_SUBC] = do_sub,
        [OP_MUL] = do_mul,     [OP_MUL24] = do_mul,   [OP_MAD] = do_mad,     [OP_MAD24] = do_mad,
        [OP_MADC] = do_mad,    [OP_SAD] = do_sad,     [OP_DP4A] = do_dot,    [OP_DP2A] = do_dot,
        [OP_DIV] = do_div,     [OP_REM] = do_div,     [OP_ABS] = do_abs,     [OP_MIN] = do_extreme,
        [OP_MAX] = do_extreme, [OP_NEG] = do_simple,  [OP_AND] = do_simple,  [OP_OR] = do_simple,
        [OP_XOR] = do_simple,  [OP_NOT] = do_simple,  [OP_CNOT] = do_simple, [OP_POPC] = do_simple,
        [OP_SELP] = do_simple, [OP_MOV] = do_simple,  [OP_LOP3] = do_lop3,   [OP_SHL] = do_shift,
        [OP_SHR] = do_shift,   [OP_SHF] = do_shf,     [OP_BFE] = do_bfe,     [OP_BFI] = do_bfi,
        [OP_PRMT] = do_prmt,   [OP_BREV] = do_brev,   [OP_SZEXT] = do_szext, [OP_BMSK] = do_bmsk,
        [OP_CLZ] = do_clz,     [OP_BFIND] = do_bfind, [OP_FNS] = do_fns,
    };
    return insn->types[0] == PTX_U16X2 || insn->types[0] == PTX_S16X2 ? do_halves
                                                                      : functions[insn->opcode];
}
