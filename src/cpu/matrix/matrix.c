#include "cpu/matrix/matrix.h"

#include "cpu/exec/collective.h"
#include "cpu/exec/floats.h"
#include "cpu/scalar/scalar.h"

#include <fenv.h>

enum { LINE_ALIGNMENT = 16 };

void matrix_read(const struct op *op, const uint8_t *rows, unsigned first_source,
                 const struct fragment *f, uint64_t *cells) {
    uint64_t mask = low_bits(ptx_bits(f->type));
    for (unsigned element = 0; element < f->elements; element++) {
        const uint8_t *row = rows + wide_source(op, first_source + fragment_register(f, element));
        uint64_t *first = cells + f->element_cells[element];
        unsigned shift = fragment_shift(f, element);
        if (f->type == PTX_F64)
            EACH_LANE(lane)
                first[f->lane_cells[lane]] = ((const uint64_t *)row)[lane];
        else
            EACH_LANE(lane)
                first[f->lane_cells[lane]] = ((const uint32_t *)row)[lane] >> shift & mask;
    }
}

static void write_sums(const struct op *op, struct warp *warp, const uint64_t *cells) {
    const struct fragment *f = &op->product->d;
    for (unsigned element = 0; element < f->elements; element++) {
        uint8_t *row = warp->rows + wide_result(op, fragment_register(f, element));
        const uint64_t *first = cells + f->element_cells[element];
        if (fragment_shift(f, element))
            EACH_BIT(lane, warp->mask)
                ((uint32_t *)row)[lane] |= (uint32_t)first[f->lane_cells[lane]] << 16;
        else
            EACH_BIT(lane, warp->mask)
                row_write(row, op->result_widths[0], lane, first[f->lane_cells[lane]]);
    }
}

const struct op *exec_matrix_meet(const struct op *op, struct warp *warp) {
    bool has_effect = warp->launch->watches_memory && !matrix_is_in_registers(op->insn);
    return warp->mask == ALL_LANES && !has_effect ? op + 1 : exec_collective(op, warp);
}

// One row of a and one column of b, and the cell of c that their product is added to.
struct dot {
    const struct op *op;
    const uint64_t *a, *b;
    const uint8_t *partners;
    uint64_t c;
};

static uint64_t double_dot(struct dot dot) {
    const struct product *p = dot.op->product;
    double sum = f64_from(dot.c);
    for (size_t k = 0; k < p->a.columns; k++)
        sum = fma(f64_from(dot.a[k]), f64_from(dot.b[k * p->b.columns]), sum);
    return f64_bits(sum);
}

static uint64_t batched_dot(struct dot dot) {
    const struct product *p = dot.op->product;
    float c = (float)float_decode(p->c.type, dot.c), sum = p->d.type == PTX_F16 ? c : 0;
    for (unsigned k = 0; k < p->a.columns; k++)
        sum =
            fmaf((float)float_decode(PTX_F16, dot.a[k]),
                 (float)float_decode(PTX_F16, dot.b[(size_t)dot.partners[k] * p->b.columns]), sum);
    return float_encode(p->d.type, p->d.type == PTX_F16 ? sum : sum + c, ROUND_NEAREST);
}

const struct op *exec_multiply_exactly(const struct op *op, struct warp *warp) {
    static const int MODES[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    const struct product *p = op->product;
    uint64_t a[MAX_RESULT_CELLS] = {0}, b[MAX_RESULT_CELLS] = {0}, sums[MAX_RESULT_CELLS] = {0};
    uint8_t partners[MAX_PRODUCT_DEPTH];
    matrix_read(op, warp->rows, 0, &p->a, a);
    matrix_read(op, warp->rows, p->a.registers, &p->b, b);
    matrix_read(op, warp->rows, p->a.registers + p->b.registers, &p->c, sums);
    fesetround(MODES[rounding_of(op->insn)]);
    for (size_t row = 0; row < p->d.rows; row++) {
        matrix_partners(op, warp->rows, (unsigned)row, partners);
        for (size_t column = 0; column < p->d.columns; column++) {
            uint64_t *sum = &sums[row * p->d.columns + column];
            struct dot dot = {op, a + row * p->a.columns, b + column, partners, *sum};
            *sum = p->is_batched ? batched_dot(dot) : double_dot(dot);
        }
    }
    fesetround(FE_TONEAREST);
    write_sums(op, warp, sums);
    return wide_end(op);
}

void matrix_check_alignment(const struct op *op, struct warp *warp) {
    const struct fragment *f = op->fragment;
    unsigned lead = first_lane(warp->mask), bits = ptx_bits(f->type);
    unsigned line_bytes = (matrix_is_column_major(op->insn, 0) ? f->rows : f->columns) * bits / 8;
    unsigned alignment = MIN(line_bytes, LINE_ALIGNMENT);
    uint64_t start = op_source(op, warp->rows, 0, lead) +
                     (uint64_t)op->insn->operands[op->insn->opcode != OP_WMMA_STORE].value;
    uint64_t stride = op_source(op, warp->rows, 1, lead);
    struct text text = {0};
    if (start % alignment)
        text_printf(&text, "a matrix does not start on a multiple of %u bytes", alignment);
    else if (stride * bits / 8 % alignment)
        text_printf(&text,
                    "a matrix's leading dimension of %s elements is not a multiple of %u bytes",
                    GROUPED(stride), alignment);
    else
        return;
    warp_fault(
        warp, op,
        (struct fault){FAULT_MISALIGNED, .address = start, .size = line_bytes,
                       .effects = op->insn->opcode == OP_WMMA_STORE ? EFFECT_WRITE : EFFECT_READ,
                       .text = text_string(&text)});
    text_deinit(&text);
}

const struct op *exec_move_matrix_rows(const struct op *op, struct warp *warp) {
    uint32_t running = warp->mask;
    if ((warp->mask &= matrix_row_lanes(op->insn)))
        op->inner(op, warp);
    warp->mask = running;
    return op + 1;
}
