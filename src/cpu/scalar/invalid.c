#include "cpu/scalar/invalid.h"

#include "cpu/events.h"
#include "cpu/exec/floats.h"
#include "cpu/scalar/scalar.h"

#include <math.h>

bool holds_nan(enum ptx_type type, uint64_t bits) {
    enum ptx_type element = ptx_element_type(type);
    if (element != type)
        return holds_nan(element, bits) || holds_nan(element, bits >> ptx_bits(element));
    return ptx_is_float(type) && isnan(float_decode(type, bits & low_bits(ptx_bits(type))));
}

void note_nan_results(const struct op *op, struct warp *warp, uint32_t lanes) {
    lanes &= warp->mask;
    EACH_BIT(lane, lanes)
        for (unsigned i = 0; i < op->source_count; i++)
            if (holds_nan(op->insn->types[0], op_source(op, warp->rows, i, lane)))
                lanes &= ~lane_bit(lane);
    if (lanes)
        NOTIFY(warp->launch, on_invalid, warp, op, lanes);
}

bool may_divide_by_zero(const struct ptx_insn *insn) {
    return (insn->opcode == OP_DIV || insn->opcode == OP_REM) && !ptx_is_float(insn->types[0]) &&
           (insn->operands[2].kind != OPERAND_INTEGER || !insn->operands[2].value);
}

// Cheap, and true of every row that has a divisor of zero.
static bool has_zero_word(const struct op *op, const uint8_t *rows) {
    const uint32_t *words = (const uint32_t *)(rows + op->sources[1]);
    uint32_t zeros = 0;
    EACH_LANE(lane)
        zeros |= words[lane] == 0;
    return zeros || ptx_bytes(op->insn->types[0]) != sizeof *words;
}

const struct op *exec_divide(const struct op *op, struct warp *warp) {
    uint32_t lanes = 0;
    EACH_BIT(lane, has_zero_word(op, warp->rows) ? warp->mask : 0)
        lanes |=
            extend(op->insn->types[0], op_source(op, warp->rows, 1, lane)) ? 0 : lane_bit(lane);
    if (lanes)
        NOTIFY(warp->launch, on_invalid, warp, op, lanes);
    return op->inner(op, warp);
}
