// floats.h: the GPU's floating-point formats and conventions. A double holds any of them exactly.
#pragma once

#include "ptx/module.h"

#include <float.h>
#include <math.h>

// What a tensor copy may fill each half of a word with, whatever the type.
enum { OUT_OF_BOUNDS_NAN = 0x7ff7 };

enum rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP, ROUND_AWAY };

enum rounding rounding_of(const struct ptx_insn *insn);

double float_decode(enum ptx_type type, uint64_t bits);
// Any NaN becomes the type's canonical one, except that f64 keeps its payload.
uint64_t float_encode(enum ptx_type type, double value, enum rounding rounding);
// Replaces a subnormal with a zero of the same sign.
uint64_t float_flush(enum ptx_type type, uint64_t bits);
// Applies the instruction's .sat or .relu.
uint64_t float_clamp(const struct ptx_insn *insn, enum ptx_type type, uint64_t bits);
uint64_t float_largest(enum ptx_type type);

static inline uint64_t float_sign(enum ptx_type type) {
    return UINT64_C(1) << (8 * ptx_bytes(type) - 1);
}

static inline uint32_t f32_bits(float value) {
    union {
        float value;
        uint32_t bits;
    } both = {value};
    return both.bits;
}

static inline float f32_from(uint32_t bits) {
    union {
        uint32_t bits;
        float value;
    } both = {bits};
    return both.value;
}

static inline uint64_t f64_bits(double value) {
    union {
        double value;
        uint64_t bits;
    } both = {value};
    return both.bits;
}

static inline double f64_from(uint64_t bits) {
    union {
        uint64_t bits;
        double value;
    } both = {bits};
    return both.value;
}

// The rest are written without branches, so that loops over lanes vectorise.

static inline float f32_canonical(float value) {
    return f32_from(value != value ? INT32_MAX : f32_bits(value));
}

static inline float f32_flushed(float value) {
    uint32_t bits = f32_bits(value);
    return f32_from(bits & 0x7f800000 ? bits : bits & 0x80000000);
}

// 2^x to within two units in the last place, like the hardware's estimate.
static inline float f32_exp2(float x) {
    const float ROUNDER =
        12582912.0F; // 1.5 * 2^23: adding it leaves the nearest integer in the low bits
    float bounded = x < -160.0F ? -160.0F : x;
    bounded = bounded > 130.0F ? 130.0F : bounded;
    float shifted = bounded + ROUNDER, f = bounded - (shifted - ROUNDER);
    int32_t whole = (int32_t)(f32_bits(shifted) - f32_bits(ROUNDER)), half = whole >> 1;
    // The Taylor series of e^(f ln 2), for f within a half of zero.
    float series = 1.5252734e-5F * f + 1.5403530e-4F;
    series = ((series * f + 1.3333558e-3F) * f + 9.6181291e-3F) * f + 5.5504109e-2F;
    series = ((series * f + 2.4022651e-1F) * f + 6.9314718e-1F) * f + 1.0F;
    return series * f32_from((uint32_t)(half + 127) << 23) *
           f32_from((uint32_t)(whole - half + 127) << 23);
}
