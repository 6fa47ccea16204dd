// half.h: f16 and bf16 without branches, for loops over lanes. cpu/exec/floats.c is the definition.
#pragma once

#include "cpu/vector/forms.h"

static inline f32 half_value(u32 bits) {
    u32 magnitude = bits & 0x7fff, bias = choose_bits(magnitude >= 0x7c00, 224 << 23, 112 << 23);
    u32 small = f32_bits((f32)(s32)magnitude * 0x1p-24F);
    return f32_from(choose_bits(magnitude < 0x400, small, (magnitude << 13) + bias) |
                    (bits & 0x8000) << 16);
}

// Adding 0.5 makes the processor round at the last bit of a subnormal half.
static inline u32 half_bits(f32 value) {
    s32 magnitude = (s32)(f32_bits(value) & INT32_MAX);
    s32 normal = (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    u32 small = f32_bits(fabsf(value) + 0.5F) - f32_bits(0.5F);
    u32 bits = choose_bits(magnitude < 113 << 23, small, (u32)MIN(normal, 0x7c00));
    return choose_bits(magnitude > 0x7f800000, 0x7fff, bits | (f32_bits(value) >> 16 & 0x8000));
}

static inline f32 brain_value(u32 bits) {
    return f32_from(bits << 16);
}

static inline u32 brain_bits(f32 value) {
    u32 bits = f32_bits(value);
    return choose_bits((bits & INT32_MAX) > 0x7f800000, 0x7fff,
                       (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

// Makes the last bit record an error, given by its sign, so that rounding again is right.
static inline f32 made_odd(f32 value, s32 error) {
    u32 bits = f32_bits(value);
    return f32_from((bits - ((error != 0) & ((error ^ (s32)bits) < 0))) | (error != 0));
}

static inline f32 to_odd_float(f64 value) {
    f32 nearest = (f32)value;
    return made_odd(nearest, (value > nearest) - (value < nearest));
}
