// literal.h: the value of a literal operand.
#pragma once

#include "ptx/module.h"

// The literal's bits where a value of `type` is wanted; a number may be written in another format.
static inline uint64_t ptx_literal_bits(const struct ptx_operand *literal, enum ptx_type type) {
    union {
        uint64_t bits;
        float f32;
        double f64;
    } in = {(uint64_t)literal->value}, out = {0};
    if (type == PTX_F32 && literal->kind != OPERAND_F32)
        out.f32 = literal->kind == OPERAND_F64 ? (float)in.f64 : (float)literal->value;
    else if (type == PTX_F64 && literal->kind != OPERAND_F64)
        out.f64 = literal->kind == OPERAND_F32 ? (double)in.f32 : (double)literal->value;
    else
        out = in;
    return out.bits;
}
