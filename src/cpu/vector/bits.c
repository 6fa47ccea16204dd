// Vector versions of operations on bits, bytes and short integers, and of rarer conversions.
#include "cpu/vector/forms.h"

INLINE u32 reversed(u32 a) {
    a = (a & 0xff00ff00) >> 8 | (a & 0x00ff00ff) << 8;
    a = (a & 0xf0f0f0f0) >> 4 | (a & 0x0f0f0f0f) << 4;
    a = (a & 0xcccccccc) >> 2 | (a & 0x33333333) << 2;
    a = (a & 0xaaaaaaaa) >> 1 | (a & 0x55555555) << 1;
    return a >> 16 | a << 16;
}

INLINE u32 permuted(u32 a, u32 b, u32 selectors) {
    u32 result = 0;
    for (unsigned i = 0; i < 4; i++, selectors >>= 4) {
        u32 byte = choose_bits(selectors & 4, b, a) >> 8 * (selectors & 3) & 0xff;
        result |= choose_bits(selectors & 8, (byte >> 7) * 0xff, byte) << 8 * i;
    }
    return result;
}

INLINE s32 byte_of(u32 word, unsigned index, bool is_signed) {
    return is_signed ? (s32)(word << (24 - 8 * index)) >> 24 : (s32)(word >> 8 * index & 0xff);
}

INLINE u32 dot(u32 a, u32 b, bool is_signed) {
    s32 sum = 0;
    for (unsigned i = 0; i < 4; i++)
        sum += byte_of(a, i, is_signed) * byte_of(b, i, is_signed);
    return (u32)sum;
}

INLINE u32 truncated_unsigned(f32 a) {
    u32 low = (u32)(s32)choose((a > 0) & (a < 0x1p31F), a, 0);
    u32 high = (u32)(s32)choose((a >= 0x1p31F) & (a < 0x1p32F), a - 0x1p32F, 0);
    return low | high | (a >= 0x1p32F ? UINT32_MAX : 0);
}

// clang-format off
#define ROUNDINGS(X, name, modifier, function) \
    X(name##_f32, CVT, T(F32), T(F32), MOD(modifier), f32, f32, f32_canonical(function(a))) \
    X(name##_ftz, CVT, T(F32), T(F32), MOD(modifier) | MOD(FTZ), f32, f32, f32_canonical(function(f32_flushed(a)))) \
    X(name##_s32, CVT, T(S32), T(F32), MOD(modifier), s32, f32, truncated(function(a))) \
    X(name##_s32_ftz, CVT, T(S32), T(F32), MOD(modifier) | MOD(FTZ), s32, f32, truncated(function(f32_flushed(a))))

#define UNARY_FORMS(X) \
    ROUNDINGS(X, nearest, RNI, nearbyintf) ROUNDINGS(X, down, RMI, floorf) \
    ROUNDINGS(X, up, RPI, ceilf) ROUNDINGS(X, whole, RZI, truncf) \
    X(u32_from_f32, CVT, T(U32), T(F32), MOD(RZI), u32, f32, truncated_unsigned(a)) \
    X(u32_from_ftz, CVT, T(U32), T(F32), MOD(RZI) | MOD(FTZ), u32, f32, truncated_unsigned(a)) \
    X(f32_from_u16, CVT, T(F32), T(U16), 0, f32, s32, a & 0xffff) \
    X(f32_from_s16, CVT, T(F32), T(S16), 0, f32, s32, (int16_t)a) \
    X(f64_from_u32, CVT, T(F64), T(U32), 0, f64, u32, a) \
    X(f64_from_ftz, CVT, T(F64), T(F32), MOD(FTZ), f64, f32, f32_flushed(a)) \
    X(u64_from_u16, CVT, I64, T(U16), 0, u64, u32, a & 0xffff) \
    X(s64_from_s16, CVT, I64, T(S16), 0, s64, s32, (int16_t)a) \
    X(u16_from_64,  CVT, T(U16), I64, 0, u32, u64, a & 0xffff) \
    X(s32_from_s8,  CVT, I32 | T(S16), T(S8), 0, s32, u32, byte_of(a, 0, true)) \
    X(brev_32,      BREV, I32, NONE, 0, u32, u32, reversed(a))

#define BINARY_FORMS(X) \
    X(shr_u16,  SHR, T(B16) | T(U16), 0, u32, u32, u32, (a & 0xffff) >> MIN(b, 16)) \
    X(shr_s16,  SHR, T(S16), 0, s32, s32, u32, (int16_t)a >> MIN(b, 16)) \
    X(mul_wide_u16, MUL, T(U16), MOD(WIDE), u32, u32, u32, (a & 0xffff) * (b & 0xffff)) \
    X(mul_wide_s16, MUL, T(S16), MOD(WIDE), s32, s32, s32, (int16_t)a * (int16_t)b) \
    X(mul24_u32, MUL24, T(U32), MOD(LO), u32, u32, u32, (a & 0xffffff) * (b & 0xffffff)) \
    X(mul24_s32, MUL24, T(S32), MOD(LO), u32, u32, u32, (u32)((s32)(a << 8) >> 8) * (u32)((s32)(b << 8) >> 8)) \
    X(min_s64,  MIN, T(S64), 0, s64, s64, s64, MIN(a, b)) \
    X(max_s64,  MAX, T(S64), 0, s64, s64, s64, MAX(a, b)) \
    X(min_u64,  MIN, T(U64), 0, u64, u64, u64, MIN(a, b)) \
    X(max_u64,  MAX, T(U64), 0, u64, u64, u64, MAX(a, b)) \
    X(mul_hi_u64, MUL, T(U64), MOD(HI), u64, u64, u64, (unsigned __int128)a * b >> 64) \
    X(div_u64,  DIV, T(U64), 0, u64, u64, u64, b ? a / b : UINT64_MAX) \
    X(rem_u64,  REM, T(U64), 0, u64, u64, u64, b ? a % b : UINT64_MAX) \
    X(copysign_f32, COPYSIGN, T(F32), 0, f32, f32, f32, copysignf(b, a))

#define TERNARY_FORMS(X) \
    X(prmt_32,  PRMT, I32, 0, u32, u32, permuted(a, b, c)) \
    X(sad_u32,  SAD, T(U32), 0, u32, u32, c + MAX(a, b) - MIN(a, b))

UNARY_FORMS(UNARY_HANDLER)
BINARY_FORMS(BINARY_HANDLER)
TERNARY_FORMS(TERNARY_HANDLER)
TERNARY_HANDLER(dp4a_u32, DP4A, NONE, 0, u32, u32, c + dot(a, b, false))
TERNARY_HANDLER(dp4a_s32, DP4A, NONE, 0, u32, u32, c + dot(a, b, true))

HANDLER(lop3_32) {
    const u32 *a = SOURCE(u32, 0), *b = SOURCE(u32, 1), *c = SOURCE(u32, 2), *table = SOURCE(u32, 3);
    SET_RESULT(u32, 0, ({
        u32 bits = 0;
        for (unsigned row = 0; row < 8; row++)
            bits |= -(table[lane] >> row & 1) & (row & 4 ? a[lane] : ~a[lane]) &
                    (row & 2 ? b[lane] : ~b[lane]) & (row & 1 ? c[lane] : ~c[lane]);
        bits;
    }));
    return op + 1;
}

HANDLER(bfi_32) {
    const u32 *a = SOURCE(u32, 0), *b = SOURCE(u32, 1), *start = SOURCE(u32, 2), *length = SOURCE(u32, 3);
    SET_RESULT(u32, 0, b[lane] ^ ((shifted_left(a[lane], start[lane] & 0xff) ^ b[lane]) &
                                  shifted_left(low_mask(length[lane] & 0xff), start[lane] & 0xff)));
    return op + 1;
}

#define WORDS {WIDTH_32, WIDTH_32, WIDTH_32, WIDTH_32, WIDTH_32}
const struct vector_form VECTOR(bit_forms)[] = {
    UNARY_FORMS(UNARY_ROW) BINARY_FORMS(BINARY_ROW) TERNARY_FORMS(TERNARY_ROW)
    {OP_DP4A, T(U32), T(U32), 0, WORDS, 3, dp4a_u32},
    {OP_DP4A, T(S32), T(S32), 0, WORDS, 3, dp4a_s32},
    {OP_LOP3, I32, NONE, 0, WORDS, 4, lop3_32},
    {OP_BFI, I32, NONE, 0, WORDS, 4, bfi_32},
    {OP_UNKNOWN},
};
// clang-format on
