// invalid.h: tells observers of arithmetic that has no meaningful result.
#pragma once

#include "cpu/machine.h"

static inline bool can_make_nan(enum ptx_opcode opcode) {
    switch (opcode) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_MAD:
    case OP_FMA:
    case OP_DIV:
    case OP_SQRT:
    case OP_RSQRT:
    case OP_SIN:
    case OP_COS:
    case OP_LG2: return true;
    default: return false;
    }
}

// False for a type that is not floating-point. Either half of a pair counts.
bool holds_nan(enum ptx_type type, uint64_t bits);

// Call before the results are written, with the lanes in which they are NaN.
void note_nan_results(const struct op *op, struct warp *warp, uint32_t lanes);

// An integer division or remainder whose divisor may be zero.
bool may_divide_by_zero(const struct ptx_insn *insn);
op_handler exec_divide; // runs op->inner
