// matrix.h: matrices that are spread over the registers of a warp, as the tensor cores hold them.
#pragma once

#include "cpu/exec/warp.h"
#include "cpu/exec/wide.h"

enum { LANE_BITS_COUNT = 5, MAX_FRAGMENT_REGISTERS = 8, MAX_FRAGMENT_ELEMENTS = 128 };
enum {
    MAX_MATRIX_CELLS = 4096,
    MAX_RESULT_CELLS = 256,
    MAX_PRODUCT_DEPTH = 256,
    MAX_MATRIX_LINES = 32
};

// Cells are numbered row by row. Each bit of a lane's number, and of an element's number within
// its lane, moves the cell by a fixed step, so that a cell is the sum of the two tables' entries.
struct fragment {
    enum ptx_type type;
    unsigned rows, columns;
    unsigned registers, elements; // in each lane, without the copies that wmma keeps of halves
    uint16_t lane_cells[WARP_SIZE], element_cells[MAX_FRAGMENT_ELEMENTS];
};

// d = a * b + c. Its operation is wide, and its sources are the registers of a, b and c, and then
// the metadata if it is sparse.
struct product {
    struct fragment a, b, c, d;
    bool is_batched;   // four separate products, stacked in the rows of each matrix
    bool is_sparse;    // `a` lacks half of its columns
    bool is_warpgroup; // it is part of a wgmma
    unsigned selector; // of the lanes whose metadata counts
};

// Each returns false if there is no such form of the instruction.
bool matrix_plan_product(const struct ptx_insn *insn, struct product *product);
bool matrix_plan_transfer(const struct ptx_insn *insn, struct fragment *fragment);
// The registers that the instruction names for a fragment, copies included.
unsigned matrix_registers_named(const struct ptx_insn *insn, const struct fragment *fragment,
                                bool is_factor);

// Finds the row of b that each cell in one row of a is multiplied with.
void matrix_partners(const struct op *op, const uint8_t *rows, unsigned row, uint8_t *partners);
// Reads the fragment that starts at one of a wide operation's sources, as the bits of its cells.
void matrix_read(const struct op *op, const uint8_t *rows, unsigned first_source,
                 const struct fragment *fragment, uint64_t *cells);
// For the operation that computes a transfer's first addresses, from the matrix's and its stride.
void matrix_check_alignment(const struct op *op, struct warp *warp);

// Waits for the whole warp. Its source is a mask of every lane.
op_handler exec_matrix_meet;
// Before a call: if it leads to a matrix instruction, waits for lanes that are still in a loop.
op_handler exec_await_late_lanes;
// Products of doubles, and batched ones, which hardware runs as plain arithmetic.
op_handler exec_multiply_exactly;
// ldmatrix and stmatrix: eight lanes for each matrix move a row each, by op->inner.
op_handler exec_move_matrix_rows;

static inline uint32_t matrix_row_lanes(const struct ptx_insn *insn) {
    return ptx_has(insn, MOD(X4)) ? ALL_LANES : ptx_has(insn, MOD(X2)) ? 0xffff : 0xff;
}

// Where one half of a lane's result comes from. ldmatrix spreads rows over the lanes, stmatrix
// gathers them, and the rest transpose one register.
struct half_place {
    unsigned source, lane, shift;
};

static inline struct half_place spread_source(const struct ptx_insn *insn, unsigned result,
                                              unsigned lane, unsigned half) {
    if (insn->opcode == OP_STMATRIX) {
        bool turns = ptx_has(insn, MOD(TRANSPOSE));
        unsigned row = turns ? 2 * result + half : lane % 8,
                 column = turns ? lane % 8 : 2 * result + half;
        return (struct half_place){lane / 8, 4 * row + column / 2, column % 2 * 16};
    }
    unsigned across = lane % 4 * 2 + half, down = lane / 4;
    bool is_loaded = insn->opcode == OP_LDMATRIX;
    unsigned row = !is_loaded || ptx_has(insn, MOD(TRANSPOSE)) ? across : down,
             column = across + down - row;
    if (!is_loaded)
        return (struct half_place){0, 4 * row + column / 2, column % 2 * 16};
    return (struct half_place){column / 2, 8 * result + row, column % 2 * 16};
}

static inline bool matrix_is_product(const struct ptx_insn *insn) {
    return insn->opcode >= OP_WMMA && insn->opcode <= OP_MMA_SPARSE;
}

static inline bool matrix_is_for_warpgroup(const struct ptx_insn *insn) {
    return insn->opcode >= OP_WGMMA && insn->opcode <= OP_WGMMA_WAIT;
}

// If so, the instruction does not order the lanes' own accesses.
static inline bool matrix_is_in_registers(const struct ptx_insn *insn) {
    return matrix_is_product(insn) || insn->opcode == OP_MOVMATRIX || matrix_is_for_warpgroup(insn);
}

static inline bool matrix_is_column_major(const struct ptx_insn *insn, unsigned operand) {
    for (size_t i = 0; i < PTX_MAX_QUALIFIERS; i++)
        if (ptx_qualifiers[insn->qualifiers[i]].modifier == MODIFIER_LAYOUT && !operand--)
            return insn->qualifiers[i] == QUALIFIER_COL;
    return false;
}

static inline unsigned fragment_register(const struct fragment *fragment, unsigned element) {
    return element * MIN(ptx_bits(fragment->type), 32) / 32;
}

static inline unsigned fragment_shift(const struct fragment *fragment, unsigned element) {
    return element * ptx_bits(fragment->type) % 32;
}

// A cell's row or column in memory, and its place along that.
struct cell_place {
    unsigned line, along;
};

static inline struct cell_place cell_in_memory(const struct ptx_insn *insn,
                                               const struct fragment *fragment, unsigned cell) {
    unsigned row = cell / fragment->columns, column = cell % fragment->columns;
    return matrix_is_column_major(insn, 0) ? (struct cell_place){column, row}
                                           : (struct cell_place){row, column};
}
