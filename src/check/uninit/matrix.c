// How taints pass between lanes in the tensor cores' instructions. They are followed cell by cell,
// so that unwritten padding is silent as long as the rows and columns that it reaches are dropped.
#include "cpu/matrix/matrix.h"

#include "check/uninit/uninit.h"
#include "cpu/scalar/scalar.h"

// Finds the cause of each cell's taint, marked as computed; 0 for a clean cell.
static void read_causes(const struct warp *warp, const struct op *op, unsigned first_source,
                        const struct fragment *f, cause_id *cells) {
    memset(cells, 0, (size_t)f->rows * f->columns * sizeof *cells);
    for (unsigned element = 0; element < f->elements; element++) {
        uint32_t row = wide_source(op, first_source + fragment_register(f, element));
        EACH_BIT(lane, tainted_lanes(warp->frame, row) & warp->mask) {
            struct taint taint = row_taint(warp->frame, row, lane);
            if (taint.bits >> fragment_shift(f, element) & low_bits(ptx_bits(f->type)))
                cells[f->lane_cells[lane] + f->element_cells[element]] =
                    taint.cause | CAUSE_COMPUTED;
        }
    }
}

// Padding may meet zeros in the other factor. That is sound for integers, which have no NaN.
static void add_factor_causes(const struct warp *warp, const struct op *op, cause_id *sums) {
    const struct product *p = op->product;
    cause_id a[MAX_MATRIX_CELLS], b[MAX_MATRIX_CELLS];
    uint64_t a_values[MAX_MATRIX_CELLS], b_values[MAX_MATRIX_CELLS];
    uint8_t partners[MAX_PRODUCT_DEPTH];
    bool zero_wins = !ptx_is_float(p->a.type) && !ptx_has(op->insn, MOD(XOR));
    read_causes(warp, op, 0, &p->a, a);
    read_causes(warp, op, p->a.registers, &p->b, b);
    matrix_read(op, warp->rows, 0, &p->a, a_values);
    matrix_read(op, warp->rows, p->a.registers, &p->b, b_values);
    for (unsigned row = 0; row < p->d.rows; row++) {
        matrix_partners(op, warp->rows, row, partners);
        for (unsigned column = 0; column < p->d.columns; column++) {
            cause_id *sum = &sums[row * p->d.columns + column];
            for (unsigned k = 0; k < p->a.columns && !*sum; k++) {
                unsigned x = row * p->a.columns + k, y = partners[k] * p->b.columns + column;
                if (!zero_wins || ((a[x] || a_values[x]) && (b[y] || b_values[y])))
                    *sum = a[x] ?: b[y];
            }
        }
    }
}

static void step_product(struct warp *warp, const struct op *op) {
    const struct product *p = op->product;
    unsigned factors = p->a.registers + p->b.registers;
    uint32_t tainted = 0;
    cause_id sums[MAX_RESULT_CELLS];
    read_causes(warp, op, factors, &p->c, sums);
    for (unsigned i = 0; i < factors; i++)
        tainted |= tainted_lanes(warp->frame, wide_source(op, i));
    if (tainted)
        add_factor_causes(warp, op, sums);
    if (p->is_sparse) {
        unsigned count =
            MAX(p->a.columns * ptx_bits(p->a.type) / (ptx_bits(p->a.type) >= 16 ? 128 : 64), 1);
        uint32_t in_quad = (uint32_t)low_bits(count) << p->selector * count % 4;
        report_row(warp, op, wide_source(op, factors + p->c.registers),
                   warp->mask & in_quad * 0x11111111, USED_AS_ADDRESS);
    }
    for (unsigned element = 0; element < p->d.elements; element++) {
        uint32_t row = wide_result(op, fragment_register(&p->d, element));
        unsigned shift = fragment_shift(&p->d, element);
        if (!shift)
            clean_lanes(warp->frame, row, warp->mask);
        EACH_BIT(lane, warp->mask) {
            struct taint taint = {low_bits(ptx_bits(p->d.type)) << shift,
                                  sums[p->d.lane_cells[lane] + p->d.element_cells[element]]};
            if (taint.cause)
                set_row_taint(warp, warp->frame, row, lane,
                              taint_merged(taint, row_taint(warp->frame, row, lane)));
        }
    }
}

static void step_spread(struct warp *warp, const struct op *op) {
    struct taint words[MAX_RESULTS][WARP_SIZE];
    for (unsigned i = 0; i < op->source_count; i++)
        EACH_LANE(lane)
            words[i][lane] = row_taint(warp->frame, op->sources[i], lane);
    for (unsigned result = 0; result < op->result_count; result++) {
        EACH_BIT(lane, warp->mask) {
            struct taint whole = {0};
            for (unsigned half = 0; half < 2; half++) {
                struct half_place from = spread_source(op->insn, result, lane, half);
                struct taint part = words[from.source][from.lane];
                part.bits = (part.bits >> from.shift & UINT16_MAX) << 16 * half;
                whole = taint_merged(whole, part);
            }
            set_row_taint(warp, warp->frame, op->results[result], lane, whole);
        }
    }
}

bool taint_step_matrix(struct warp *warp, const struct op *op) {
    bool moves_rows = op->run == exec_move_matrix_rows;
    if (!moves_rows && (!op->result_count || op->size || op->element_size))
        return false;
    if (op->role == ROLE_PRODUCT)
        step_product(warp, op);
    else if (moves_rows)
        report_row(warp, op, op->sources[SOURCE_ADDRESS], warp->mask & matrix_row_lanes(op->insn),
                   USED_AS_ADDRESS);
    else
        step_spread(warp, op);
    return true;
}
