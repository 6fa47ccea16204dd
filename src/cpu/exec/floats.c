#include "cpu/exec/floats.h"

#include "cpu/scalar/scalar.h"

enum { E4M3_LARGEST = 0x7e };

struct format {
    int exponent_bits, fraction_bits, padding;
};

static struct format format_of(enum ptx_type type) {
    switch (type) {
    case PTX_E4M3: return (struct format){4, 3, 0};
    case PTX_E5M2: return (struct format){5, 2, 0};
    case PTX_F16: return (struct format){5, 10, 0};
    case PTX_BF16: return (struct format){8, 7, 0};
    case PTX_TF32: return (struct format){8, 10, 13};
    case PTX_F32: return (struct format){8, 23, 0};
    default: return (struct format){11, 52, 0};
    }
}

static uint64_t infinity_of(struct format f) {
    return low_bits((uint64_t)f.exponent_bits) << f.fraction_bits;
}

enum rounding rounding_of(const struct ptx_insn *insn) {
    if (ptx_has(insn, MOD(RZ) | MOD(RZI)))
        return ROUND_ZERO;
    if (ptx_has(insn, MOD(RM) | MOD(RMI)))
        return ROUND_DOWN;
    if (ptx_has(insn, MOD(RP) | MOD(RPI)))
        return ROUND_UP;
    return ptx_has(insn, MOD(RNA)) ? ROUND_AWAY : ROUND_NEAREST;
}

// Has no infinities: the top exponent holds numbers too, but for one NaN.
static double decode_e4m3(uint64_t bits) {
    int exponent = (int)(bits >> 3 & 15), fraction = (int)(bits & 7);
    double value =
        (bits & 0x7f) == 0x7f ? NAN : ldexp(fraction + (exponent ? 8 : 0), MAX(exponent, 1) - 10);
    return bits & 0x80 ? -value : value;
}

double float_decode(enum ptx_type type, uint64_t bits) {
    if (type == PTX_F64)
        return f64_from(bits);
    if (type == PTX_E4M3)
        return decode_e4m3(bits);
    if (type == PTX_E5M2) {
        type = PTX_F16;
        bits <<= 8;
    }
    if (type != PTX_F16)
        return f32_from((uint32_t)(type == PTX_BF16 ? bits << 16 : bits));
    uint64_t magnitude = bits & 0x7fff, sign = (bits & 0x8000) << 48;
    if (magnitude >= 0x7c00)
        return f64_from(sign | (magnitude | 0x1ffc00) << 42);
    double value = magnitude < 0x400 ? (double)magnitude * 0x1p-24
                                     : f64_from((magnitude + ((1023 - 15) << 10)) << 42);
    return f64_from(sign | f64_bits(value));
}

static bool rounds_away(enum rounding rounding, bool negative, uint64_t kept, uint64_t dropped,
                        uint64_t half) {
    switch (rounding) {
    case ROUND_NEAREST: return dropped > half || (dropped == half && (kept & 1));
    case ROUND_AWAY: return dropped >= half;
    case ROUND_ZERO: return false;
    default: return dropped && negative == (rounding == ROUND_DOWN);
    }
}

static uint64_t encode_magnitude(struct format f, double value, enum rounding rounding) {
    // Conversions to e4m3 always saturate.
    uint64_t beyond = f.exponent_bits == 4 ? E4M3_LARGEST : infinity_of(f);
    if (value == 0 || isinf(value))
        return value == 0 ? 0 : beyond;
    int exponent = (int)(f64_bits(value) >> 52 & 0x7ff) - 1023 + (1 << (f.exponent_bits - 1)) - 1;
    uint64_t significand = (f64_bits(value) & low_bits(52)) | UINT64_C(1) << 52;
    int shift = MIN(52 - f.fraction_bits + MAX(1 - exponent, 0), 60);
    assert(shift > 0);
    uint64_t kept = significand >> shift;
    kept += rounds_away(rounding, value < 0, kept, significand & low_bits((uint64_t)shift),
                        UINT64_C(1) << (shift - 1));
    // The leading bit of a normal number carries into its exponent.
    uint64_t magnitude = ((uint64_t)MAX(exponent - 1, 0) << f.fraction_bits) + kept;
    if (magnitude < beyond)
        return magnitude;
    return beyond - !rounds_away(rounding, value < 0, 0, 2, 1);
}

uint64_t float_encode(enum ptx_type type, double value, enum rounding rounding) {
    if (type == PTX_F64)
        return f64_bits(value);
    struct format f = format_of(type);
    if (isnan(value))
        return (float_sign(type) - 1) >> f.padding << f.padding;
    return encode_magnitude(f, value, rounding) << f.padding |
           (signbit(value) ? float_sign(type) : 0);
}

uint64_t float_flush(enum ptx_type type, uint64_t bits) {
    return bits & infinity_of(format_of(type)) ? bits : bits & float_sign(type);
}

uint64_t float_clamp(const struct ptx_insn *insn, enum ptx_type type, uint64_t bits) {
    if (!ptx_has(insn, MOD(SAT) | MOD(RELU)))
        return bits;
    double value = float_decode(type, bits);
    if (ptx_has(insn, MOD(RELU)))
        return value <= 0 ? 0 : bits;
    return value >= 1 ? float_encode(type, 1, ROUND_NEAREST) : value > 0 ? bits : 0;
}

uint64_t float_largest(enum ptx_type type) {
    return (infinity_of(format_of(type)) - 1) << format_of(type).padding;
}
