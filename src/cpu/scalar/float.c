// Floating-point arithmetic.
#include "cpu/exec/floats.h"
#include "cpu/scalar/scalar.h"

typedef uint64_t element_function(const struct ptx_insn *insn, enum ptx_type type,
                                  const uint64_t in[3]);

// Applies a function to each half of a packed type, or to a plain value, flushing as .ftz says.
static uint64_t each_element(const struct scalar *s, element_function *function) {
    enum ptx_type type = ptx_element_type(s->type);
    unsigned bits = 8 * ptx_bytes(type);
    bool flushes = ptx_has(s->insn, MOD(FTZ));
    uint64_t result = 0;
    for (unsigned shift = 0; shift < 8 * ptx_bytes(s->type); shift += bits) {
        uint64_t in[3];
        for (size_t i = 0; i < COUNT_OF(in); i++) {
            in[i] = s->in[i] >> shift & low_bits(bits);
            in[i] = flushes ? float_flush(type, in[i]) : in[i];
        }
        uint64_t out = function(s->insn, type, in);
        result |= float_clamp(s->insn, type, flushes ? float_flush(type, out) : out) << shift;
    }
    return result;
}

// A sum whose last bit records any loss, so that rounding it again gives the right result.
static double sticky_sum(double a, double b) {
    double sum = a + b, b_part = sum - a, loss = (a - (sum - b_part)) + (b - b_part);
    if (!isfinite(sum) || loss == 0 || (f64_bits(sum) & 1))
        return sum;
    return f64_from(f64_bits(sum) + ((loss > 0) == (sum > 0) ? 1 : UINT64_MAX));
}

static bool is_fill(uint64_t half) {
    return (half & INT16_MAX) == OUT_OF_BOUNDS_NAN;
}

// Products of narrower types are exact in a double, and 53 bits are so many more than 24 that a
// quotient or root is the same whether it is rounded once or twice.
static uint64_t narrow_arithmetic(const struct ptx_insn *insn, enum ptx_type type,
                                  const uint64_t in[3]) {
    double a = float_decode(type, in[0]), b = float_decode(type, in[1]), result = 0;
    enum rounding rounding = rounding_of(insn);
    if (ptx_has(insn, MOD(OOB)) && (is_fill(in[0]) || is_fill(in[1])))
        return 0;
    bool is_directed = rounding != ROUND_NEAREST; // then the processor already rounds the same way
    switch (insn->opcode) {
    case OP_ADD: result = a + b; break;
    case OP_SUB: result = a - b; break;
    case OP_MUL: result = a * b; break;
    case OP_DIV: result = a / b; break;
    case OP_RCP: result = 1 / a; break;
    case OP_SQRT: result = sqrt(a); break;
    default:
        result = is_directed ? a * b + float_decode(type, in[2])
                             : sticky_sum(a * b, float_decode(type, in[2]));
    }
    // A result is flushed if it would be below the normal range with an unlimited exponent, even
    // when rounding it as a subnormal would lift it into that range.
    if (ptx_has(insn, MOD(FTZ)) &&
        fabs(float_decode(type, float_encode(type, 2 * result, rounding))) <
            (type == PTX_F16 ? 0x1p-13 : 0x1p-125))
        result = copysign(0, result);
    return float_encode(type, result, rounding);
}

static uint64_t double_arithmetic(const struct ptx_insn *insn, enum ptx_type type,
                                  const uint64_t in[3]) {
    (void)type;
    double a = f64_from(in[0]), b = f64_from(in[1]);
    switch (insn->opcode) {
    case OP_ADD: return f64_bits(a + b);
    case OP_SUB: return f64_bits(a - b);
    case OP_MUL: return f64_bits(a * b);
    case OP_DIV: return f64_bits(a / b);
    case OP_RCP: return f64_bits(1 / a);
    case OP_SQRT: return f64_bits(sqrt(a));
    default: return f64_bits(fma(a, b, f64_from(in[2])));
    }
}

static uint64_t estimate(const struct ptx_insn *insn, enum ptx_type type, const uint64_t in[3]) {
    // The fast f64 estimates look at the upper word alone, and fill only that.
    uint64_t precise = type == PTX_F64 && ptx_has(insn, MOD(FTZ)) ? ~low_bits(32) : UINT64_MAX;
    double a = float_decode(type, in[0] & precise), b = float_decode(type, in[1]), result = 0;
    switch (insn->opcode) {
    case OP_DIV: result = fabs(b) > 0x1p126 ? a * copysign(0, b) : a / b; break;
    case OP_RCP: result = 1 / a; break;
    case OP_SQRT: result = sqrt(a); break;
    case OP_RSQRT: result = 1 / sqrt(a); break;
    case OP_SIN: result = sin(a); break;
    case OP_COS: result = cos(a); break;
    case OP_LG2: result = log2(a); break;
    case OP_EX2: result = f32_exp2((float)a); break;
    default: result = tanh(a);
    }
    return (isnan(result) && ~precise ? INT64_MAX : float_encode(type, result, ROUND_NEAREST)) &
           precise;
}

static uint64_t change_sign(const struct ptx_insn *insn, enum ptx_type type, const uint64_t in[3]) {
    uint64_t sign = float_sign(type);
    if (insn->opcode == OP_COPYSIGN)
        return (in[0] & sign) | (in[1] & ~sign);
    if (isnan(float_decode(type, in[0])))
        return type == PTX_F64 ? in[0] | UINT64_C(1) << 51 : sign - 1;
    return insn->opcode == OP_ABS ? in[0] & ~sign : in[0] ^ sign;
}

static uint64_t extreme(const struct ptx_insn *insn, enum ptx_type type, const uint64_t in[3]) {
    uint64_t sign = float_sign(type), ignored = ptx_has(insn, MOD(XORSIGN)) ? sign : 0;
    uint64_t x = in[0] & ~ignored, y = in[1] & ~ignored;
    double a = float_decode(type, x), b = float_decode(type, y);
    if (ptx_has(insn, MOD(KEEP_NAN)) ? isnan(a) || isnan(b) : isnan(a) && isnan(b))
        return type == PTX_F64 ? y | UINT64_C(1) << 51 : sign - 1;
    bool a_is_less = a < b || (a == b && (x & sign));
    bool takes_a = isnan(b) || (!isnan(a) && a_is_less == (insn->opcode == OP_MIN));
    return (takes_a ? x : y) | ((in[0] ^ in[1]) & ignored);
}

static uint64_t do_arithmetic(struct scalar *s) {
    return each_element(s, s->type == PTX_F64 ? double_arithmetic : narrow_arithmetic);
}

static uint64_t do_estimate(struct scalar *s) {
    return each_element(s, estimate);
}

static uint64_t do_sign(struct scalar *s) {
    return each_element(s, change_sign);
}

static uint64_t do_extreme(struct scalar *s) {
    return each_element(s, extreme);
}

static uint64_t do_testp(struct scalar *s) {
    double value = float_decode(s->type, s->in[0]);
    bool is_subnormal = float_flush(s->type, s->in[0]) != s->in[0];
    switch (ptx_which(s->insn, MOD_RANGE(FINITE, SUBNORMAL))) {
    case MODIFIER_FINITE: return isfinite(value);
    case MODIFIER_INFINITE: return isinf(value) != 0;
    case MODIFIER_NUMBER: return !isnan(value);
    case MODIFIER_NOTANUMBER: return isnan(value) != 0;
    case MODIFIER_NORMAL: return isfinite(value) && !is_subnormal;
    default: return is_subnormal;
    }
}

scalar_function *scalar_lookup_float(const struct ptx_insn *insn) {
    if (ptx_has(insn, MOD(APPROX)))
        return do_estimate;
    if (ptx_bits(ptx_element_type(insn->types[0])) < 32 && ptx_has(insn, MOD_RANGE(RZ, RP)))
        return NULL;
    switch (insn->opcode) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_MAD:
    case OP_FMA:
    case OP_DIV:
    case OP_RCP:
    case OP_SQRT: return do_arithmetic;
    case OP_ABS:
    case OP_NEG:
    case OP_COPYSIGN: return do_sign;
    case OP_MIN:
    case OP_MAX: return do_extreme;
    case OP_TESTP: return do_testp;
    default: return NULL;
    }
}

uint64_t float_atomic_add(enum ptx_type type, uint64_t a, uint64_t b, bool is_global) {
    if (type == PTX_F32) {
        float x = f32_from((uint32_t)a), y = f32_from((uint32_t)b);
        return f32_bits(
            f32_canonical(is_global ? f32_flushed(f32_flushed(x) + f32_flushed(y)) : x + y));
    }
    static const struct ptx_insn add = {.opcode = OP_ADD};
    return do_arithmetic(&(struct scalar){&add, type, {a, b}});
}
