// Vector versions of the arithmetic that compilers emit most. tests/conformance holds each to the
// hardware's results, as it does the scalar definitions.
#include "cpu/vector/forms.h"

// Forms that can make a NaN out of numbers leave this to end_with_nans.
#define CANONICAL f32_canonical
#define FTZ f32_flushed
#define FLUSHED(value) f32_flushed(f32_canonical(value))

// Flushes a product as the scalar definition does, given the same product of doubled operands.
static inline f32 flushed_product(f32 product, f32 doubled) {
    return FTZ(choose((fabsf(product) <= FLT_MIN) & (fabsf(doubled) < 2 * FLT_MIN),
                      copysignf(0, product), product));
}

// Doubles divide 32-bit integers exactly, and unlike integer division they vectorise.
static inline u32 signed_quotient(s32 a, s32 b) {
    s32 awkward = b == 0 || b == -1 ? -1 : 0;
    u32 quotient = (u32)(s32)((f64)a / (f64)((b & ~awkward) | (awkward & 1)));
    return (b == -1 ? -quotient : quotient) | (b ? 0 : UINT32_MAX);
}

static inline u32 unsigned_quotient(u32 a, u32 b) {
    const f64 BIAS = 0x1p31;
    f64 quotient =
        ((f64)(s32)(a ^ 0x80000000) + BIAS) / ((f64)(s32)((b < 2 ? 2 : b) ^ 0x80000000) + BIAS);
    u32 trivial = b < 2 ? UINT32_MAX : 0;
    return ((u32)(s32)quotient & ~trivial) | (a & trivial) | (b ? 0 : UINT32_MAX);
}

static inline u32 shifted_right(u32 a, u32 count) {
    return a >> (count & 31) & (count > 31 ? 0 : UINT32_MAX);
}

// clang-format off
#define UNARY_FORMS(X) /* name, opcode, types, types, modifiers, result, source, expression */ \
    X(mov_32,       MOV,  ANY32, NONE, 0, u32, u32, a) \
    X(mov_64,       MOV,  ANY64, NONE, 0, u64, u64, a) \
    X(not_32,       NOT,  I16 | I32, NONE, 0, u32, u32, ~a) \
    X(not_64,       NOT,  I64, NONE, 0, u64, u64, ~a) \
    X(neg_32,       NEG,  I16 | I32, NONE, 0, u32, u32, -a) \
    X(neg_64,       NEG,  I64, NONE, 0, u64, u64, -a) \
    X(abs_32,       ABS,  T(S32), NONE, 0, u32, u32, (s32)a < 0 ? -a : a) \
    X(popc_32,      POPC, I32, NONE, 0, u32, u32, __builtin_popcount(a)) \
    X(clz_32,       CLZ,  I32, NONE, 0, u32, u32, a ? __builtin_clz(a) : 32) \
    X(neg_f32,      NEG,  T(F32), NONE, 0, f32, f32, CANONICAL(-a)) \
    X(neg_ftz,      NEG,  T(F32), NONE, MOD(FTZ), f32, f32, FLUSHED(-a)) \
    X(abs_f32,      ABS,  T(F32), NONE, 0, f32, f32, CANONICAL(fabsf(a))) \
    X(abs_ftz,      ABS,  T(F32), NONE, MOD(FTZ), f32, f32, FLUSHED(fabsf(a))) \
    X(neg_f64,      NEG,  T(F64), NONE, 0, f64, f64, a != a ? a + a : -a) \
    X(abs_f64,      ABS,  T(F64), NONE, 0, f64, f64, a != a ? a + a : fabs(a)) \
    X(rcp_f32,      RCP,  T(F32), NONE, 0, f32, f32, CANONICAL(1 / a)) \
    X(rcp_estimate, RCP,  T(F32), NONE, MOD(APPROX) | MOD(FTZ), f32, f32, FLUSHED(1 / FTZ(a))) \
    X(rcp_f64,      RCP,  T(F64), NONE, 0, f64, f64, 1 / a) \
    X(sqrt_f32,     SQRT, T(F32), NONE, 0, f32, f32, sqrtf(a)) \
    X(sqrt_estimate, SQRT, T(F32), NONE, MOD(APPROX) | MOD(FTZ), f32, f32, sqrtf(FTZ(a))) \
    X(sqrt_f64,     SQRT, T(F64), NONE, 0, f64, f64, sqrt(a)) \
    X(rsqrt_f32,    RSQRT, T(F32), NONE, MOD(APPROX), f32, f32, 1 / sqrtf(a)) \
    X(rsqrt_ftz,    RSQRT, T(F32), NONE, MOD(APPROX) | MOD(FTZ), f32, f32, 1 / sqrtf(FTZ(a))) \
    X(ex2_f32,      EX2,  T(F32), NONE, MOD(APPROX), f32, f32, CANONICAL(f32_exp2(a))) \
    X(ex2_ftz,      EX2,  T(F32), NONE, MOD(APPROX) | MOD(FTZ), f32, f32, FLUSHED(f32_exp2(a))) \
    X(rcp_roughly,  RCP,  T(F32), NONE, MOD(APPROX), f32, f32, CANONICAL(1 / a)) \
    X(sqrt_roughly, SQRT, T(F32), NONE, MOD(APPROX), f32, f32, sqrtf(a)) \
    X(rcp_ftz,      RCP,  T(F32), NONE, MOD(FTZ), f32, f32, CANONICAL(flushed_product(1 / FTZ(a), 2 / FTZ(a)))) \
    X(sqrt_ftz,     SQRT, T(F32), NONE, MOD(FTZ), f32, f32, sqrtf(FTZ(a))) \
    X(tanh_f32,     TANH, T(F32), NONE, MOD(APPROX), f32, f32, CANONICAL(tanhf(a))) \
    X(saturate_ftz, CVT,  T(F32), T(F32), MOD(SAT) | MOD(FTZ), f32, f32, choose(a > 0, choose(a < 1, FTZ(a), 1), 0)) \
    X(lg2_ftz,      LG2,  T(F32), NONE, MOD(APPROX) | MOD(FTZ), f32, f32, log2f(FTZ(a))) \
    X(sin_ftz,      SIN,  T(F32), NONE, MOD(APPROX) | MOD(FTZ), f32, f32, sinf(FTZ(a))) \
    X(cos_ftz,      COS,  T(F32), NONE, MOD(APPROX) | MOD(FTZ), f32, f32, cosf(a)) \
    X(lg2_f32,      LG2,  T(F32), NONE, MOD(APPROX), f32, f32, log2f(a)) \
    X(sin_f32,      SIN,  T(F32), NONE, MOD(APPROX), f32, f32, sinf(a)) \
    X(cos_f32,      COS,  T(F32), NONE, MOD(APPROX), f32, f32, cosf(a)) \
    X(widen_u32,    CVT,  I64, T(U32), 0, u64, u32, a) \
    X(widen_s32,    CVT,  I64, T(S32), 0, s64, s32, a) \
    X(extend_s32,   CVT,  I64, T(S32), 0, s64, s64, (s32)a) \
    X(narrow_64,    CVT,  I32, I64, 0, u32, u64, a) \
    X(narrow_32,    CVT,  T(U16), I32, 0, u32, u32, a & 0xffff) \
    X(widen_u16,    CVT,  I32, T(U16), 0, u32, u32, a & 0xffff) \
    X(widen_s16,    CVT,  I32, T(S16), 0, s32, s32, (int16_t)a) \
    X(widen_u8,     CVT,  I32, T(U8), 0, u32, u32, a & 0xff) \
    X(f32_from_s32, CVT,  T(F32), T(S32), 0, f32, s32, a) \
    X(f32_from_u32, CVT,  T(F32), T(U32), 0, f32, u32, a) \
    X(f64_from_s32, CVT,  T(F64), T(S32), 0, f64, s32, a) \
    X(f64_from_f32, CVT,  T(F64), T(F32), 0, f64, f32, a) \
    X(f32_from_f64, CVT,  T(F32), T(F64), 0, f32, f64, a) \
    X(s32_from_f32, CVT,  T(S32), T(F32), MOD(RZI), s32, f32, truncated(a)) \
    X(saturate_f32, CVT,  T(F32), T(F32), MOD(SAT), f32, f32, choose(a > 0, choose(a < 1, a, 1), 0))

#define BINARY_FORMS(X) /* name, opcode, types, modifiers, result, source, source, expression */ \
    X(add_32,   ADD, I16 | I32, 0, u32, u32, u32, a + b) \
    X(add_64,   ADD, I64, 0, u64, u64, u64, a + b) \
    X(sub_32,   SUB, I16 | I32, 0, u32, u32, u32, a - b) \
    X(sub_64,   SUB, I64, 0, u64, u64, u64, a - b) \
    X(mul_32,   MUL, I16 | I32, MOD(LO), u32, u32, u32, a * b) \
    X(mul_64,   MUL, I64, MOD(LO), u64, u64, u64, a * b) \
    X(mul_hi_u32, MUL, T(U32), MOD(HI), u32, u32, u32, (u64)a * b >> 32) \
    X(mul_hi_s32, MUL, T(S32), MOD(HI), s32, s32, s32, (s64)a * b >> 32) \
    X(mul_wide_u32, MUL, T(U32), MOD(WIDE), u64, u32, u32, (u64)a * b) \
    X(mul_wide_s32, MUL, T(S32), MOD(WIDE), s64, s32, s32, (s64)a * b) \
    X(div_s32,  DIV, T(S32), 0, u32, s32, s32, signed_quotient(a, b)) \
    X(div_u32,  DIV, T(U32), 0, u32, u32, u32, unsigned_quotient(a, b)) \
    X(rem_s32,  REM, T(S32), 0, u32, u32, u32, (a - b * signed_quotient((s32)a, (s32)b)) | (b ? 0 : UINT32_MAX)) \
    X(rem_u32,  REM, T(U32), 0, u32, u32, u32, (a - b * unsigned_quotient(a, b)) | (b ? 0 : UINT32_MAX)) \
    X(min_s32,  MIN, T(S32), 0, s32, s32, s32, MIN(a, b)) \
    X(max_s32,  MAX, T(S32), 0, s32, s32, s32, MAX(a, b)) \
    X(min_u32,  MIN, T(U32), 0, u32, u32, u32, MIN(a, b)) \
    X(max_u32,  MAX, T(U32), 0, u32, u32, u32, MAX(a, b)) \
    X(and_32,   AND, I16 | I32, 0, u32, u32, u32, a & b) \
    X(and_64,   AND, I64, 0, u64, u64, u64, a & b) \
    X(or_32,    OR,  I16 | I32, 0, u32, u32, u32, a | b) \
    X(or_64,    OR,  I64, 0, u64, u64, u64, a | b) \
    X(xor_32,   XOR, I16 | I32, 0, u32, u32, u32, a ^ b) \
    X(xor_64,   XOR, I64, 0, u64, u64, u64, a ^ b) \
    X(shl_32,   SHL, I16 | I32, 0, u32, u32, u32, shifted_left(a, b)) \
    X(shl_64,   SHL, I64, 0, u64, u64, u32, a << ((u64)b & 63) & (b > 63 ? 0 : UINT64_MAX)) \
    X(shr_u32,  SHR, BU32, 0, u32, u32, u32, shifted_right(a, b)) \
    X(shr_s32,  SHR, T(S32), 0, s32, s32, u32, a >> MIN(b, 31)) \
    X(shr_u64,  SHR, BU64, 0, u64, u64, u32, a >> ((u64)b & 63) & (b > 63 ? 0 : UINT64_MAX)) \
    X(shr_s64,  SHR, T(S64), 0, s64, s64, u32, a >> MIN((u64)b, 63)) \
    X(add_f32,  ADD, T(F32), 0, f32, f32, f32, a + b) \
    X(sub_f32,  SUB, T(F32), 0, f32, f32, f32, a - b) \
    X(mul_f32,  MUL, T(F32), 0, f32, f32, f32, a * b) \
    X(div_f32,  DIV, T(F32), 0, f32, f32, f32, a / b) \
    X(min_f32,  MIN, T(F32), 0, f32, f32, f32, smaller(a, b)) \
    X(max_f32,  MAX, T(F32), 0, f32, f32, f32, larger(a, b)) \
    X(add_ftz,  ADD, T(F32), MOD(FTZ), f32, f32, f32, FTZ(FTZ(a) + FTZ(b))) \
    X(sub_ftz,  SUB, T(F32), MOD(FTZ), f32, f32, f32, FTZ(FTZ(a) - FTZ(b))) \
    X(mul_ftz,  MUL, T(F32), MOD(FTZ), f32, f32, f32, flushed_product(FTZ(a) * FTZ(b), 2 * FTZ(a) * FTZ(b))) \
    X(div_estimate, DIV, T(F32), MOD(APPROX) | MOD(FTZ), f32, f32, f32, FTZ(FTZ(a) * FTZ(1 / FTZ(b)))) \
    X(div_roughly, DIV, T(F32), MOD(APPROX), f32, f32, f32, choose(fabsf(b) > 0x1p126F, a * copysignf(0, b), a / b)) \
    X(div_full, DIV, T(F32), MOD(FULL), f32, f32, f32, a / b) \
    X(div_full_ftz, DIV, T(F32), MOD(FULL) | MOD(FTZ), f32, f32, f32, FTZ(FTZ(a) / FTZ(b))) \
    X(div_ftz,  DIV, T(F32), MOD(FTZ), f32, f32, f32, flushed_product(FTZ(a) / FTZ(b), 2 * FTZ(a) / FTZ(b))) \
    X(min_ftz,  MIN, T(F32), MOD(FTZ), f32, f32, f32, smaller(FTZ(a), FTZ(b))) \
    X(max_ftz,  MAX, T(F32), MOD(FTZ), f32, f32, f32, larger(FTZ(a), FTZ(b))) \
    X(add_f64,  ADD, T(F64), 0, f64, f64, f64, a + b) \
    X(sub_f64,  SUB, T(F64), 0, f64, f64, f64, a - b) \
    X(mul_f64,  MUL, T(F64), 0, f64, f64, f64, a * b) \
    X(div_f64,  DIV, T(F64), 0, f64, f64, f64, a / b)

#define TERNARY_FORMS(X) /* name, opcode, types, modifiers, result and addend, factors, expression */ \
    X(mad_32,   MAD, I16 | I32, MOD(LO), u32, u32, a * b + c) \
    X(mad_64,   MAD, I64, MOD(LO), u64, u64, a * b + c) \
    X(mad_wide_u32, MAD, T(U32), MOD(WIDE), u64, u32, (u64)a * b + c) \
    X(mad_wide_s32, MAD, T(S32), MOD(WIDE), u64, s32, (u64)((s64)a * b) + c) \
    X(bfe_u32,  BFE, T(U32), 0, u32, u32, shifted_right(a, b & 0xff) & low_mask(c & 0xff)) \
    X(shf_left, SHF, I32, MOD(LEFT) | MOD(WRAP), u32, u32, b << (c & 31) | a >> 1 >> (~c & 31)) \
    X(shf_right, SHF, I32, MOD(RIGHT) | MOD(WRAP), u32, u32, a >> (c & 31) | b << 1 << (~c & 31)) \
    X(fma_f32,  FMA, T(F32), 0, f32, f32, fmaf(a, b, c)) \
    X(fma_ftz,  FMA, T(F32), MOD(FTZ), f32, f32, \
      flushed_product(fmaf(FTZ(a), FTZ(b), FTZ(c)), fmaf(2 * FTZ(a), FTZ(b), 2 * FTZ(c)))) \
    X(fma_f64,  FMA, T(F64), 0, f64, f64, fma(a, b, c))

#define INTEGER_TESTS(X, name, types, type, x, y) \
    ORDERED_TESTS(X, name, types, 0, type, x, y) X(name##_ne, types, MOD(NE), type, (x) != (y))
#define FLOAT_TESTS(X, name, types, modifiers, type, x, y) \
    ORDERED_TESTS(X, name, types, modifiers, type, x, y) \
    X(name##_ltu, types, (modifiers) | MOD(LTU), type, !((x) >= (y))) \
    X(name##_leu, types, (modifiers) | MOD(LEU), type, !((x) > (y))) \
    X(name##_gtu, types, (modifiers) | MOD(GTU), type, !((x) <= (y))) \
    X(name##_geu, types, (modifiers) | MOD(GEU), type, !((x) < (y))) \
    X(name##_neu, types, (modifiers) | MOD(NEU), type, (x) != (y))
#define TEST_FORMS(X) \
    INTEGER_TESTS(X, s16, T(S16), s32, (int16_t)a, (int16_t)b) \
    INTEGER_TESTS(X, u16, T(B16) | T(U16), s32, a & 0xffff, b & 0xffff) \
    INTEGER_TESTS(X, s32, T(S32), s32, a, b) INTEGER_TESTS(X, u32, BU32, u32, a, b) \
    INTEGER_TESTS(X, s64, T(S64), s64, a, b) INTEGER_TESTS(X, u64, BU64, u64, a, b) \
    FLOAT_TESTS(X, f32, T(F32), 0, f32, a, b) FLOAT_TESTS(X, f64, T(F64), 0, f64, a, b) \
    FLOAT_TESTS(X, ftz, T(F32), MOD(FTZ), f32, FTZ(a), FTZ(b))

#define PREDICATE_FORMS(X) /* name, opcode, sources, expression */ \
    X(mov_pred, MOV, 1, a) X(not_pred, NOT, 1, ~a) \
    X(and_pred, AND, 2, a & b) X(or_pred, OR, 2, a | b) X(xor_pred, XOR, 2, a ^ b)

#define PREDICATE_HANDLER(name, opcode, count, expression) \
    HANDLER(name) { \
        u32 a = *SOURCE(u32, 0), b __attribute__((unused)) = *SOURCE(u32, (count) - 1); \
        set_predicate(op, warp, expression); \
        return op + 1; \
    }
#define SELECT_HANDLER(name, A) \
    HANDLER(name) { \
        const A *x = SOURCE(A, 0), *y = SOURCE(A, 1); \
        u32 first = *SOURCE(u32, 2); \
        SET_RESULT(A, 0, y[lane] ^ ((x[lane] ^ y[lane]) & (first & LANE_BITS[lane] ? (A)-1 : 0))); \
        return op + 1; \
    }

UNARY_FORMS(UNARY_HANDLER)
BINARY_FORMS(BINARY_HANDLER)
TERNARY_FORMS(TERNARY_HANDLER)
TEST_FORMS(TEST_HANDLER)
PREDICATE_FORMS(PREDICATE_HANDLER)
SELECT_HANDLER(selp_32, u32)
SELECT_HANDLER(selp_64, u64)

#define PREDICATE_ROW(name, opcode, count, expression) {OP_##opcode, T(PRED), NONE, 0, {0}, count, name},

const struct vector_form VECTOR(vector_forms)[] = {
    UNARY_FORMS(UNARY_ROW) BINARY_FORMS(BINARY_ROW) TERNARY_FORMS(TERNARY_ROW)
    TEST_FORMS(TEST_ROW) PREDICATE_FORMS(PREDICATE_ROW)
    {OP_SELP, ANY32, NONE, 0, {WIDTH_32, WIDTH_32, WIDTH_32, WIDTH_PREDICATE}, 3, selp_32},
    {OP_SELP, ANY64, NONE, 0, {WIDTH_64, WIDTH_64, WIDTH_64, WIDTH_PREDICATE}, 3, selp_64},
    {OP_UNKNOWN},
};
// clang-format on
