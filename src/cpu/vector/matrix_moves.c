// The steps that take matrices between memory's order and the lanes'.
#include "cpu/matrix/matrix.h"
#include "cpu/vector/lanes.h"

// From a matrix's address and stride, each lane's address in the rows or columns from `offset` on.
const struct op *VECTOR(exec_fragment_address)(const struct op *op, struct warp *warp) {
    const struct fragment *f = op->fragment;
    const uint32_t *strides = SOURCE(uint32_t, 1);
    bool is_column_major = matrix_is_column_major(op->insn, 0);
    unsigned column_bits = (unsigned)__builtin_ctz(f->columns), last_column = f->columns - 1;
    unsigned cell_bits = (unsigned)__builtin_ctz(ptx_bits(f->type)),
             first_line = (unsigned)op->offset;
    uint64_t offsets[WARP_SIZE];
    if (!first_line)
        matrix_check_alignment(op, warp);
    ALL_LANES_AT_ONCE(lane) {
        uint32_t row = f->lane_cells[lane] >> column_bits,
                 column = f->lane_cells[lane] & last_column;
        uint32_t line = is_column_major ? column : row, along = row + column - line;
        offsets[lane] = ((uint64_t)(first_line + line) * strides[lane] + along) << cell_bits >> 3;
    }
    if (op->result_widths[0] == WIDTH_64)
        SET_RESULT(uint64_t, 0, SOURCE(uint64_t, 0)[lane] + offsets[lane]);
    else
        SET_RESULT(uint32_t, 0, SOURCE(uint32_t, 0)[lane] + offsets[lane]);
    return op + 1;
}

static inline uint32_t half_at(const uint32_t *words, struct half_place place) {
    return words[place.source * WARP_SIZE + place.lane] >> place.shift & UINT16_MAX;
}

const struct op *VECTOR(exec_spread_matrix)(const struct op *op, struct warp *warp) {
    const struct ptx_insn insn = *op->insn; // a copy that the results cannot alias
    uint32_t words[MAX_RESULTS * WARP_SIZE] = {0};
    for (size_t i = 0; i < op->source_count; i++)
        memcpy(words + i * WARP_SIZE, SOURCE(uint32_t, i), ROW_BYTES);
    for (unsigned i = 0; i < op->result_count; i++)
        SET_RESULT(uint32_t, i,
                   half_at(words, spread_source(&insn, i, lane, 0)) |
                       half_at(words, spread_source(&insn, i, lane, 1)) << 16);
    return op + 1;
}
