// Vector versions of the arithmetic on f16 and bf16, and on their pairs.
#include "cpu/vector/half.h"

static inline u32 half_fma(u32 a, u32 b, u32 c) {
    f32 product = half_value(a) * half_value(b), addend = half_value(c), sum = product + addend;
    f32 part = sum - product, error = (product - (sum - part)) + (addend - part);
    return half_bits(made_odd(sum, (error > 0) - (error < 0)));
}

// The product of two bf16 values may be beyond the range of a float.
static inline u32 brain_fma(u32 a, u32 b, u32 c) {
    f64 product = (f64)brain_value(a) * brain_value(b), addend = brain_value(c),
        sum = product + addend;
    f32 nearest = (f32)sum;
    f64 part = sum - product,
        error = (sum - nearest) + ((product - (sum - part)) + (addend - part));
    return brain_bits(made_odd(nearest, (error > 0) - (error < 0)));
}

// Rounding a sum or product of two to a float first never changes its final rounding.
#define DEFINE_OPERATION(name, format, operator)                            \
    static inline u32 name(u32 a, u32 b) {                                  \
        return format##_bits(format##_value(a) operator format##_value(b)); \
    }
DEFINE_OPERATION(half_add, half, +)
DEFINE_OPERATION(half_sub, half, -)
DEFINE_OPERATION(half_mul, half, *)
DEFINE_OPERATION(brain_add, brain, +)
DEFINE_OPERATION(brain_sub, brain, -)

static inline u32 brain_mul(u32 a, u32 b) {
    return brain_fma(a, b, 0x8000);
}

static inline u32 half_min(u32 a, u32 b) {
    return half_bits(smaller(half_value(a), half_value(b)));
}

static inline u32 half_max(u32 a, u32 b) {
    return half_bits(larger(half_value(a), half_value(b)));
}

// clang-format off
#define ALONE_AND_PAIRED(X, function, opcode, type) \
    X(function##_one, opcode, T(type), 0, u32, u32, u32, function(a, b)) \
    X(function##_two, opcode, T(type##X2), 0, u32, u32, u32, function(a, b) | function(a >> 16, b >> 16) << 16)
#define BINARY_FORMS(X) \
    ALONE_AND_PAIRED(X, half_add, ADD, F16) ALONE_AND_PAIRED(X, brain_add, ADD, BF16) \
    ALONE_AND_PAIRED(X, half_sub, SUB, F16) ALONE_AND_PAIRED(X, brain_sub, SUB, BF16) \
    ALONE_AND_PAIRED(X, half_mul, MUL, F16) ALONE_AND_PAIRED(X, brain_mul, MUL, BF16) \
    ALONE_AND_PAIRED(X, half_min, MIN, F16) ALONE_AND_PAIRED(X, half_max, MAX, F16)

#define FUSED(X, function, type) \
    X(function##_one, FMA, T(type), 0, u32, u32, function(a, b, c)) \
    X(function##_two, FMA, T(type##X2), 0, u32, u32, function(a, b, c) | function(a >> 16, b >> 16, c >> 16) << 16)
#define TERNARY_FORMS(X) FUSED(X, half_fma, F16) FUSED(X, brain_fma, BF16)

#define UNARY_FORMS(X) \
    X(to_half,    CVT, T(F16), T(F32), 0, u32, f32, half_bits(a)) \
    X(to_brain,   CVT, T(BF16), T(F32), 0, u32, f32, brain_bits(a)) \
    X(from_half,  CVT, T(F32), T(F16), 0, f32, u32, f32_canonical(half_value(a))) \
    X(from_brain, CVT, T(F32), T(BF16), 0, f32, u32, brain_value(a))

#define TEST_FORMS(X) ORDERED_TESTS(X, half, T(F16), 0, u32, half_value(a), half_value(b))

UNARY_FORMS(UNARY_HANDLER)
BINARY_FORMS(BINARY_HANDLER)
TERNARY_FORMS(TERNARY_HANDLER)
TEST_FORMS(TEST_HANDLER)
BINARY_HANDLER(to_halves, CVT, NONE, 0, u32, f32, f32, half_bits(a) << 16 | half_bits(b))
BINARY_HANDLER(to_brains, CVT, NONE, 0, u32, f32, f32, brain_bits(a) << 16 | brain_bits(b))

const struct vector_form VECTOR(half_forms)[] = {
    UNARY_FORMS(UNARY_ROW) BINARY_FORMS(BINARY_ROW) TERNARY_FORMS(TERNARY_ROW) TEST_FORMS(TEST_ROW)
    {OP_CVT, T(F16X2), T(F32), 0, {WIDTH_32, WIDTH_32, WIDTH_32}, 2, to_halves},
    {OP_CVT, T(BF16X2), T(F32), 0, {WIDTH_32, WIDTH_32, WIDTH_32}, 2, to_brains},
    {OP_UNKNOWN},
};
// clang-format on
