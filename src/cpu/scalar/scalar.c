// Runs scalar definitions over a warp.
#include "cpu/scalar/scalar.h"

#include "cpu/machine.h"
#include "cpu/scalar/invalid.h"

#include <xmmintrin.h>

scalar_function *scalar_lookup(const struct ptx_insn *insn) {
    if (!insn->types[0])
        return NULL;
    if (ptx_is_video(insn->opcode))
        return insn->types[1] ? scalar_video : NULL;
    switch (insn->opcode) {
    case OP_CVT_PACK: return ptx_bits(insn->types[0]) <= 16 ? scalar_convert_and_pack : NULL;
    case OP_CVT: return insn->types[1] ? scalar_convert : NULL;
    case OP_SET: return insn->types[1] && ptx_has(insn, MODS_TEST) ? scalar_set : NULL;
    case OP_SETP: return ptx_has(insn, MODS_TEST) ? scalar_setp : NULL;
    case OP_SLCT: return insn->types[1] ? scalar_slct : NULL;
    case OP_SELP:
    case OP_MOV: return scalar_lookup_integer(insn);
    case OP_DP4A:
    case OP_DP2A: return insn->types[1] ? scalar_lookup_integer(insn) : NULL;
    default: break;
    }
    if (insn->types[1])
        return NULL; // mixed precision
    return ptx_is_float(insn->types[0]) ? scalar_lookup_float(insn) : scalar_lookup_integer(insn);
}

const struct op *exec_scalar(const struct op *op, struct warp *warp) {
    struct scalar s = {op->insn, op->insn->types[0]};
    bool may_make_nan = ptx_is_float(s.type) && can_make_nan(op->insn->opcode);
    EACH_BIT(lane, warp->mask) {
        for (unsigned i = 0; i < op->source_count; i++)
            s.in[i] = op_source(op, warp->rows, i, lane);
        uint64_t result = op->scalar(&s);
        if (may_make_nan && holds_nan(s.type, result))
            note_nan_results(op, warp, lane_bit(lane));
        op_set_result(op, warp->rows, 0, lane, result);
        if (op->result_count > 1)
            op_set_result(op, warp->rows, 1, lane, s.second);
    }
    return op + 1;
}

const struct op *exec_rounded(const struct op *op, struct warp *warp) {
    _MM_SET_ROUNDING_MODE(ptx_has(op->insn, MOD(RZ))   ? _MM_ROUND_TOWARD_ZERO
                          : ptx_has(op->insn, MOD(RM)) ? _MM_ROUND_DOWN
                                                       : _MM_ROUND_UP);
    op->inner(op, warp);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
    return op + 1;
}

const struct op *exec_pack(const struct op *op, struct warp *warp) {
    unsigned bits = 8U * op->element_size;
    EACH_BIT(lane, warp->mask) {
        uint64_t whole = 0;
        for (unsigned i = 0; i < op->source_count; i++)
            whole |= (op_source(op, warp->rows, i, lane) & low_bits(bits)) << i * bits;
        op_set_result(op, warp->rows, 0, lane, whole);
    }
    return op + 1;
}

const struct op *exec_unpack(const struct op *op, struct warp *warp) {
    unsigned bits = 8U * op->element_size;
    EACH_BIT(lane, warp->mask) {
        uint64_t whole = op_source(op, warp->rows, 0, lane);
        for (unsigned i = 0; i < op->result_count; i++)
            op_set_result(op, warp->rows, i, lane, whole >> i * bits & low_bits(bits));
    }
    return op + 1;
}
