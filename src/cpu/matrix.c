#include "cpu/matrix.h"

#include "cpu/collective.h"
#include "cpu/floats.h"
#include "cpu/scalar.h"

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

void matrix_write(const struct op *op, struct warp *warp, const uint64_t *cells) {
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

static uint64_t integer_dot(struct dot dot) {
    const struct product *p = dot.op->product;
    bool differs = ptx_has(dot.op->insn, MOD(XOR));
    int64_t sum = (int32_t)dot.c;
    for (unsigned k = 0; k < p->a.columns; k++) {
        uint64_t a = dot.a[k], b = dot.b[(size_t)dot.partners[k] * p->b.columns];
        sum += (int64_t)(differs ? a ^ b : a * b);
    }
    return ptx_has(dot.op->insn, MOD(SATFINITE)) ? saturate(PTX_S32, sum) : (uint64_t)sum;
}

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

static void read_factor(const struct op *op, const uint8_t *rows, unsigned first_source,
                        const struct fragment *f, uint64_t *cells) {
    matrix_read(op, rows, first_source, f, cells);
    for (unsigned i = 0; ptx_is_signed(f->type) && i < f->rows * f->columns; i++)
        cells[i] = extend_bits(cells[i], ptx_bits(f->type), true);
}

const struct op *exec_multiply_exactly(const struct op *op, struct warp *warp) {
    static const int MODES[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    const struct product *p = op->product;
    uint64_t a[MAX_MATRIX_CELLS], b[MAX_MATRIX_CELLS], sums[MAX_RESULT_CELLS];
    uint8_t partners[MAX_PRODUCT_DEPTH];
    read_factor(op, warp->rows, 0, &p->a, a);
    read_factor(op, warp->rows, p->a.registers, &p->b, b);
    matrix_read(op, warp->rows, p->a.registers + p->b.registers, &p->c, sums);
    fesetround(MODES[rounding_of(op->insn)]);
    for (size_t row = 0; row < p->d.rows; row++) {
        matrix_partners(op, warp->rows, (unsigned)row, partners);
        for (size_t column = 0; column < p->d.columns; column++) {
            uint64_t *sum = &sums[row * p->d.columns + column];
            struct dot dot = {op, a + row * p->a.columns, b + column, partners, *sum};
            *sum = p->is_batched          ? batched_dot(dot)
                   : p->a.type == PTX_F64 ? double_dot(dot)
                                          : integer_dot(dot);
        }
    }
    fesetround(FE_TONEAREST);
    matrix_write(op, warp, sums);
    return wide_end(op);
}

static void check_alignment(const struct op *op, struct warp *warp) {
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

const struct op *exec_fragment_address(const struct op *op, struct warp *warp) {
    const struct fragment *f = op->fragment;
    bool is_column_major = matrix_is_column_major(op->insn, 0);
    unsigned column_bits = (unsigned)__builtin_ctz(f->columns), bits = ptx_bits(f->type);
    if (!op->offset)
        check_alignment(op, warp);
    EACH_BIT(lane, warp->mask) {
        uint64_t row = f->lane_cells[lane] >> column_bits,
                 column = f->lane_cells[lane] & (f->columns - 1);
        uint64_t cells = ((is_column_major ? column : row) + (uint64_t)op->offset) *
                             op_source(op, warp->rows, 1, lane) +
                         (is_column_major ? row : column);
        op_set_result(op, warp->rows, 0, lane,
                      op_source(op, warp->rows, 0, lane) + cells * bits / 8);
    }
    return op + 1;
}

const struct op *exec_load_matrix_rows(const struct op *op, struct warp *warp) {
    uint32_t running = warp->mask;
    if ((warp->mask &= matrix_row_lanes(op->insn)))
        op->inner(op, warp);
    warp->mask = running;
    return op + 1;
}

const struct op *exec_spread_matrix(const struct op *op, struct warp *warp) {
    uint32_t words[MAX_RESULTS][WARP_SIZE];
    for (unsigned i = 0; i < op->source_count; i++)
        memcpy(words[i], warp->rows + op->sources[i], ROW_BYTES);
    for (unsigned result = 0; result < op->result_count; result++) {
        uint32_t *row = (uint32_t *)(warp->rows + op->results[result]);
        EACH_BIT(lane, warp->mask) {
            struct half_place low = spread_source(op->insn, result, lane, 0),
                              high = spread_source(op->insn, result, lane, 1);
            row[lane] = (words[low.source][low.lane] >> low.shift & UINT16_MAX) |
                        words[high.source][high.lane] >> high.shift << 16;
        }
    }
    return op + 1;
}
