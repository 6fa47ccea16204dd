// Conversions between types.
#include "cpu/exec/floats.h"
#include "cpu/scalar/scalar.h"

static double round_to_integer(double value, enum rounding rounding) {
    switch (rounding) {
    case ROUND_ZERO: return trunc(value);
    case ROUND_DOWN: return floor(value);
    case ROUND_UP: return ceil(value);
    default: return nearbyint(value);
    }
}

static uint64_t float_to_integer(enum ptx_type to, enum ptx_type from, double value,
                                 enum rounding rounding) {
    if (isnan(value))
        return from == PTX_F64 || ptx_bytes(to) == 8
                   ? extend(to, UINT64_C(1) << (8 * ptx_bytes(to) - 1))
                   : 0;
    return saturate(to, (__int128)fmax(fmin(round_to_integer(value, rounding), 0x1p65), -0x1p65));
}

// A double can be one rounding short of a 64-bit integer, so the bits that it drops are folded
// into its last, unless the double is itself the result.
static double integer_to_double(__int128 value, enum rounding rounding, bool is_final) {
    uint64_t magnitude = (uint64_t)(value < 0 ? -value : value);
    int excess = magnitude >> 53 ? 11 - __builtin_clzll(magnitude) : 0;
    uint64_t dropped = magnitude & low_bits((uint64_t)excess), kept = magnitude >> excess;
    if (!dropped || (is_final && rounding == ROUND_NEAREST))
        return value < 0 ? -(double)magnitude : (double)magnitude;
    if (!is_final)
        kept |= 1;
    else if (rounding == (value < 0 ? ROUND_DOWN : ROUND_UP))
        kept++;
    return ldexp(value < 0 ? -(double)kept : (double)kept, excess);
}

// Most conversions give the canonical NaN. These keep the sign and the top of the payload.
static uint64_t converted_nan(const struct ptx_insn *insn, enum ptx_type to, uint64_t bits) {
    enum ptx_type from = ptx_element_type(insn->types[1]);
    if (from == PTX_F64 && to != PTX_F64) {
        unsigned fraction_bits = to == PTX_F32 ? 23 : to == PTX_F16 ? 10 : 7;
        uint64_t payload = ((bits | UINT64_C(1) << 51) & low_bits(52)) >> (52 - fraction_bits);
        return float_encode(to, copysign(INFINITY, f64_from(bits)), ROUND_NEAREST) | payload;
    }
    if (from == PTX_BF16 && to == PTX_F32 && !ptx_has(insn, MOD(FTZ)))
        return bits << 16;
    if (from == PTX_F32 &&
        (to == PTX_TF32 ? ptx_has(insn, MOD(RNA)) : to == from && !insn->modifiers))
        return to == from ? bits : bits & ~low_bits(13);
    return float_encode(to, float_decode(from, bits), ROUND_NEAREST);
}

static uint64_t convert_element(const struct ptx_insn *insn, enum ptx_type to, uint64_t bits) {
    enum ptx_type from = ptx_element_type(insn->types[1]);
    enum rounding rounding = rounding_of(insn);
    if (!ptx_is_float(to) && !ptx_is_float(from))
        return ptx_has(insn, MOD(SAT)) ? saturate(to, integer_value(from, bits))
                                       : extend(to, extend(from, bits));
    bool flushes = ptx_has(insn, MOD(FTZ)) && to != PTX_F16;
    double value =
        ptx_is_float(from)
            ? float_decode(from,
                           flushes && from == PTX_F32 ? float_flush(from, (uint32_t)bits) : bits)
            : integer_to_double(integer_value(from, bits), rounding, to == PTX_F64);
    if (!ptx_is_float(to))
        return float_to_integer(to, from, value, rounding);
    if (ptx_has(insn, MOD_RANGE(RNI, RPI)))
        value = round_to_integer(value, rounding);
    uint64_t result =
        isnan(value) ? converted_nan(insn, to, bits) : float_encode(to, value, rounding);
    if (flushes && to == PTX_F32)
        result = float_flush(to, result);
    if (ptx_has(insn, MOD(SATFINITE)) && to == PTX_TF32 && isnan(value))
        return result - (1 << 13); // hardware steps a NaN down as it does an infinity
    if (ptx_has(insn, MOD(SATFINITE)) && isinf(float_decode(to, result)))
        result = (result & float_sign(to)) | float_largest(to);
    return float_clamp(insn, to, result);
}

uint64_t scalar_convert(struct scalar *s) {
    enum ptx_type to = ptx_element_type(s->type);
    if (to == s->type)
        return convert_element(s->insn, to, s->in[0]);
    enum ptx_type from = ptx_element_type(s->insn->types[1]);
    bool is_pair = from != s->insn->types[1];
    uint64_t high = is_pair ? s->in[0] >> ptx_bits(from) : s->in[0], low = s->in[!is_pair];
    return convert_element(s->insn, to, high) << ptx_bits(to) | convert_element(s->insn, to, low);
}

uint64_t scalar_convert_and_pack(struct scalar *s) {
    unsigned bits = ptx_bits(s->type);
    uint64_t packed = s->in[2];
    for (size_t i = 0; i < 2; i++)
        packed = packed << bits | (saturate(s->type, (int32_t)s->in[i]) & low_bits(bits));
    return packed;
}
