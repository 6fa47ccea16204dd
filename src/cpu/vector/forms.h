// forms.h: turns a table of expressions on one lane into vector handlers, and into their rows.
#pragma once

#include "cpu/exec/floats.h"
#include "cpu/scalar/invalid.h"
#include "cpu/vector/lanes.h"

typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;
typedef float f32;
typedef double f64;

#define T(type) TYPE_BIT(type)
#define NONE T(NO_TYPE)
#define I16 (T(B16) | T(U16) | T(S16))
#define I32 (T(B32) | T(U32) | T(S32))
#define I64 (T(B64) | T(U64) | T(S64))
#define BU32 (T(B32) | T(U32))
#define BU64 (T(B64) | T(U64))
#define ANY32 (I16 | I32 | T(F32) | T(F16) | T(BF16) | T(F16X2) | T(BF16X2))
#define ANY64 (I64 | T(F64))

// Selects by masking, since a conditional on floats would stop the loop from being vectorised.
static inline f32 choose(bool first, f32 a, f32 b) {
    u32 mask = first ? UINT32_MAX : 0;
    return f32_from((f32_bits(a) & mask) | (f32_bits(b) & ~mask));
}

static inline f32 smaller(f32 a, f32 b) {
    return f32_canonical(
        choose(a == b, f32_from(f32_bits(a) | f32_bits(b)), choose((a < b) | (b != b), a, b)));
}

static inline f32 larger(f32 a, f32 b) {
    return f32_canonical(
        choose(a == b, f32_from(f32_bits(a) & f32_bits(b)), choose((a > b) | (b != b), a, b)));
}

static inline u32 choose_bits(bool first, u32 a, u32 b) {
    return b ^ ((a ^ b) & (first ? UINT32_MAX : 0));
}

static inline s32 truncated(f32 a) {
    s32 inside = (s32)choose((a > -0x1p31F) & (a < 0x1p31F), a, 0);
    return inside | (a >= 0x1p31F ? INT32_MAX : 0) | (a <= -0x1p31F ? INT32_MIN : 0);
}

static inline u32 low_mask(u32 count) {
    return count > 31 ? UINT32_MAX : (UINT32_C(1) << (count & 31)) - 1;
}

static inline u32 shifted_left(u32 a, u32 count) {
    return a << (count & 31) & (count > 31 ? 0 : UINT32_MAX);
}

// Whether a row may hold a NaN of one of these types. With AVX2 it takes few instructions.
INLINE bool may_hold_nan(uint64_t types, const void *row) {
    u32 found = 0;
#ifdef __AVX512F__
    const __m512 *singles = row;
    const __m512d *doubles = row;
    if (types == T(F32))
        return _mm512_cmp_ps_mask(singles[0], singles[1], _CMP_UNORD_Q);
    if (types == T(F64))
        return _mm512_cmp_pd_mask(doubles[0], doubles[1], _CMP_UNORD_Q) |
               _mm512_cmp_pd_mask(doubles[2], doubles[3], _CMP_UNORD_Q);
#elif defined(__AVX2__)
    const __m256 *singles = row;
    const __m256d *doubles = row;
    if (types == T(F32))
        return _mm256_movemask_ps(
            _mm256_or_ps(_mm256_cmp_ps(singles[0], singles[1], _CMP_UNORD_Q),
                         _mm256_cmp_ps(singles[2], singles[3], _CMP_UNORD_Q)));
    if (types == T(F64)) {
        __m256d any = _mm256_setzero_pd();
        for (size_t i = 0; i < WARP_SIZE / 4; i += 2)
            any = _mm256_or_pd(any, _mm256_cmp_pd(doubles[i], doubles[i + 1], _CMP_UNORD_Q));
        return _mm256_movemask_pd(any);
    }
#endif
    // Adding this to a magnitude carries into the sign if it is above infinity's.
    u32 carry = types == T(F32)               ? 0x007fffff
                : types & (T(F16) | T(F16X2)) ? 0x03ff03ff
                                              : 0x007f007f;
    u32 signs = types == T(F32) ? 0x80000000 : 0x80008000;
    ALL_LANES_AT_ONCE(lane)
        found |= types == T(F64) ? (u32)(isnan(((const f64 *)row)[lane]) != 0)
                                 : ((((const u32 *)row)[lane] & ~signs) + carry) & signs;
    return found;
}

// Ends an operation whose results are in the scratch. Its sources are needed for this, and the
// result may be one of them.
static __attribute__((noinline, unused)) const struct op *end_with_nans(const struct op *op,
                                                                        struct warp *warp) {
    _Alignas(64) uint8_t row[sizeof warp->scratch];
    uint32_t lanes = 0;
    copy_vectors(row, warp->scratch, sizeof row);
    // Lanes that do not run hold anything, so this is common enough to need speed.
    if (op->insn->types[0] == PTX_F32) {
        f32 *values = (f32 *)row;
        s32 flags[WARP_SIZE];
        ALL_LANES_AT_ONCE(lane) {
            flags[lane] = values[lane] != values[lane] ? -1 : 0;
            values[lane] = f32_canonical(values[lane]);
        }
        lanes = lanes_flagged(flags) & warp->mask;
    } else {
        EACH_BIT(lane, warp->mask)
            lanes |= (u32)holds_nan(op->insn->types[0], row_read(row, op->result_widths[0], lane))
                     << lane;
    }
    if (lanes)
        note_nan_results(op, warp, lanes);
    if (op->result_widths[0] == WIDTH_64)
        put_result(op, warp, row, WIDTH_64);
    else
        put_result(op, warp, row, WIDTH_32);
    return op + 1;
}

// clang-format off
#define SET_FORM_RESULT(opcode, types, R, expression) \
    if (can_make_nan(OP_##opcode) && !((types) & (I16 | I32 | I64 | T(PRED)))) { \
        _Alignas(64) R values[WARP_SIZE]; \
        ALL_LANES_AT_ONCE(lane) values[lane] = (R)(expression); \
        if (UNLIKELY(may_hold_nan(types, values))) { \
            copy_vectors(warp->scratch, values, sizeof values); \
            return end_with_nans(op, warp); \
        } \
        put_result(op, warp, values, sizeof(R)); \
    } else { \
        SET_RESULT(R, 0, expression); \
    }

#define ORDERED_TESTS(X, name, types, modifiers, type, x, y) /* ..., the operands as compared */ \
    X(name##_lt, types, (modifiers) | MOD(LT), type, (x) < (y)) \
    X(name##_le, types, (modifiers) | MOD(LE), type, (x) <= (y)) \
    X(name##_gt, types, (modifiers) | MOD(GT), type, (x) > (y)) \
    X(name##_ge, types, (modifiers) | MOD(GE), type, (x) >= (y)) \
    X(name##_eq, types, (modifiers) | MOD(EQ), type, (x) == (y))

#define HANDLER(name) static const struct op *name(const struct op *op, struct warp *warp)
#define UNARY_HANDLER(name, opcode, first, second, modifiers, R, A, expression) \
    HANDLER(name) { \
        const A *x = SOURCE(A, 0); \
        SET_FORM_RESULT(opcode, first, R, ({ A a = x[lane]; expression; })) \
        return op + 1; \
    }
#define BINARY_HANDLER(name, opcode, types, modifiers, R, A, B, expression) \
    HANDLER(name) { \
        const A *x = SOURCE(A, 0); const B *y = SOURCE(B, 1); \
        SET_FORM_RESULT(opcode, types, R, ({ A a = x[lane]; B b = y[lane]; expression; })) \
        return op + 1; \
    }
#define TERNARY_HANDLER(name, opcode, types, modifiers, R, A, expression) \
    HANDLER(name) { \
        const A *x = SOURCE(A, 0), *y = SOURCE(A, 1); const R *z = SOURCE(R, 2); \
        SET_FORM_RESULT(opcode, types, R, ({ A a = x[lane], b = y[lane]; R c = z[lane]; expression; })) \
        return op + 1; \
    }
#define TEST_HANDLER(name, types, modifiers, A, expression) \
    HANDLER(name) { \
        const A *x = SOURCE(A, 0), *y = SOURCE(A, 1); \
        s32 flags[WARP_SIZE]; \
        ALL_LANES_AT_ONCE(lane) { A a = x[lane], b = y[lane]; flags[lane] = (expression) ? -1 : 0; } \
        set_predicate(op, warp, lanes_flagged(flags)); \
        return op + 1; \
    }

#define UNARY_ROW(name, opcode, first, second, modifiers, R, A, expression) \
    {OP_##opcode, first, second, modifiers, {sizeof(R), sizeof(A)}, 1, name},
#define BINARY_ROW(name, opcode, types, modifiers, R, A, B, expression) \
    {OP_##opcode, types, NONE, modifiers, {sizeof(R), sizeof(A), sizeof(B)}, 2, name},
#define TERNARY_ROW(name, opcode, types, modifiers, R, A, expression) \
    {OP_##opcode, types, NONE, modifiers, {sizeof(R), sizeof(A), sizeof(A), sizeof(R)}, 3, name},
#define TEST_ROW(name, types, modifiers, A, expression) \
    {OP_SETP, types, NONE, modifiers, {WIDTH_PREDICATE, sizeof(A), sizeof(A)}, 2, name},
// clang-format on
