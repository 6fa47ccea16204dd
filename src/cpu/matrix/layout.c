// Which lane holds which cell. For mma the PTX manual says; wmma's layouts are those of sm_80 and
// later, as recorded from hardware.
#include "cpu/matrix/matrix.h"

enum { MAX_STEPS = 12, BATCHES = 4 };

struct shape {
    unsigned m, n, k;
};

// How far the cell moves for each bit of the lane's number, and then of the element's.
struct steps {
    unsigned items[MAX_STEPS];
    size_t count;
};

static struct shape shape_of(const struct ptx_insn *insn) {
    return (struct shape){insn->shape[0], insn->shape[1], insn->shape[2]};
}

static void add_steps(struct steps *steps, unsigned unit, unsigned from, unsigned below) {
    for (unsigned step = from; step < below; step *= 2, steps->count++)
        if (steps->count < MAX_STEPS)
            steps->items[steps->count] = step * unit;
}

static uint16_t sum_of_steps(const unsigned *steps, unsigned number) {
    unsigned cell = 0;
    EACH_BIT(bit, number)
        cell += steps[bit];
    return (uint16_t)cell;
}

static bool tabulate(struct fragment *f, struct steps steps) {
    if (steps.count > MAX_STEPS || 1U << steps.count != f->rows * f->columns)
        return false;
    f->elements = 1U << (steps.count - LANE_BITS_COUNT);
    f->registers = fragment_register(f, f->elements);
    EACH_LANE(lane)
        f->lane_cells[lane] = sum_of_steps(steps.items, lane);
    for (unsigned element = 0; element < f->elements; element++)
        f->element_cells[element] = sum_of_steps(steps.items + LANE_BITS_COUNT, element);
    return f->registers && f->registers <= MAX_FRAGMENT_REGISTERS;
}

enum pattern { ALONG_ROWS, ALONG_COLUMNS, WHOLE_COLUMNS_FIRST };

// Four lanes share a line, `run` cells each, and the warp covers eight lines. Further registers
// take the next eight lines, then the rest of these lines, then the remaining lines.
static bool lay_out(struct fragment *f, enum pattern pattern, unsigned run) {
    unsigned along = pattern ? f->columns : 1, across = pattern ? 1 : f->columns;
    unsigned length = pattern ? f->rows : f->columns, lines = pattern ? f->columns : f->rows;
    unsigned early_lines = pattern == WHOLE_COLUMNS_FIRST ? 8 : MIN(lines, 16);
    struct steps steps = {0};
    add_steps(&steps, along, run, 4 * run);
    add_steps(&steps, across, 1, 8);
    add_steps(&steps, along, 1, run);
    add_steps(&steps, across, 8, early_lines);
    add_steps(&steps, along, 4 * run, length);
    add_steps(&steps, across, early_lines, lines);
    return lines >= 8 && tabulate(f, steps);
}

static bool lay_out_factor(struct fragment *f, enum ptx_type type, struct shape s, bool is_second) {
    *f = (struct fragment){type, is_second ? s.k : s.m, is_second ? s.n : s.k};
    return type && lay_out(f,
                           !is_second  ? ALONG_ROWS
                           : s.n == 16 ? WHOLE_COLUMNS_FIRST
                                       : ALONG_COLUMNS,
                           MAX(32 / ptx_bits(type), 1));
}

static bool lay_out_sum(struct fragment *f, enum ptx_type type, struct shape s) {
    *f = (struct fragment){type, s.m, s.n};
    return lay_out(f, s.n == 32 ? ALONG_COLUMNS : ALONG_ROWS, 2);
}

// In the first tensor cores' shape, each pair of quads has a product to itself.
static bool lay_out_batches(const struct ptx_insn *insn, struct product *p) {
    static const struct steps A[] = {{{4, 8, 32, 64, 16, 1, 2}, 7}, {{1, 2, 32, 64, 16, 4, 8}, 7}},
                              B[] = {{{8, 16, 32, 64, 4, 1, 2}, 7}, {{1, 2, 32, 64, 4, 8, 16}, 7}},
                              SUMS[] = {{{8, 16, 64, 128, 32, 1, 2, 4}, 8},
                                        {{8, 2, 64, 128, 32, 1, 16, 4}, 8}};
    p->is_batched = true;
    p->a = (struct fragment){PTX_F16, BATCHES * 8, 4};
    p->b = (struct fragment){PTX_F16, BATCHES * 4, 8};
    p->c = (struct fragment){insn->types[3], BATCHES * 8, 8};
    p->d = (struct fragment){insn->types[0], BATCHES * 8, 8};
    return tabulate(&p->a, A[matrix_is_column_major(insn, 0)]) &&
           tabulate(&p->b, B[matrix_is_column_major(insn, 1)]) &&
           tabulate(&p->c, SUMS[p->c.type == PTX_F32]) &&
           tabulate(&p->d, SUMS[p->d.type == PTX_F32]);
}

static bool is_sum_of(enum ptx_type sum, enum ptx_type factor) {
    if (!ptx_is_float(factor))
        return sum == PTX_S32 && ptx_bits(factor) <= 8;
    if (factor == PTX_F64)
        return sum == PTX_F64;
    return (sum == PTX_F16 || sum == PTX_F32) &&
           (factor == PTX_TF32 || ptx_element_type(factor) == factor) && factor != PTX_F32;
}

bool matrix_plan_product(const struct ptx_insn *insn, struct product *p) {
    struct shape s = shape_of(insn), kept = s;
    // For halves, wmma names only the types of d and c.
    bool is_brief = !insn->types[2];
    enum ptx_type a = is_brief ? PTX_F16 : insn->types[1], b = is_brief ? PTX_F16 : insn->types[2],
                  c = insn->types[is_brief ? 1 : 3], d = insn->types[0];
    *p = (struct product){.is_sparse =
                              insn->opcode == OP_MMA_SPARSE || insn->opcode == OP_WGMMA_SPARSE,
                          .is_warpgroup = matrix_is_for_warpgroup(insn)};
    // A warp's share of a wgmma is like a run of mma instructions, each for eight columns.
    if (p->is_warpgroup) {
        c = d;
        s = kept = (struct shape){16, 8, s.k};
    }
    if (!is_sum_of(c, a) || !is_sum_of(d, b) || ptx_bits(a) != ptx_bits(b) ||
        ptx_is_float(a) != ptx_is_float(b))
        return false;
    if (p->is_sparse) {
        kept.k /= 2;
        p->selector = (unsigned)insn->operands[p->is_warpgroup ? 4 : 5].value;
        if (s.m != 16 || ptx_bits(a) < 4 || s.k * ptx_bits(a) > 512)
            return false;
    }
    if (a == PTX_F16 && s.m == 8 && s.k == 4)
        return lay_out_batches(insn, p);
    return lay_out_factor(&p->a, a, kept, false) && lay_out_factor(&p->b, b, s, true) &&
           lay_out_sum(&p->c, c, s) && lay_out_sum(&p->d, d, s) &&
           (!ptx_is_float(a) || a == PTX_F64 || kept.k * ptx_bits(a) <= 256);
}

bool matrix_plan_transfer(const struct ptx_insn *insn, struct fragment *fragment) {
    enum ptx_type type = insn->types[0];
    bool is_second = insn->opcode == OP_WMMA_LOAD_B,
         is_column_major = matrix_is_column_major(insn, 0);
    if ((ptx_bits(type) < 8 && is_second != is_column_major) ||
        (ptx_bits(type) > 32 && type != PTX_F64))
        return false;
    bool exists = insn->opcode <= OP_WMMA_LOAD_B
                      ? lay_out_factor(fragment, type, shape_of(insn), is_second)
                      : ptx_bits(type) >= 16 && lay_out_sum(fragment, type, shape_of(insn));
    return exists && (is_column_major ? fragment->columns : fragment->rows) <= MAX_MATRIX_LINES;
}

unsigned matrix_registers_named(const struct ptx_insn *insn, const struct fragment *fragment,
                                bool is_factor) {
    return insn->opcode <= OP_WMMA && is_factor && fragment->type == PTX_F16
               ? MAX_FRAGMENT_REGISTERS
               : fragment->registers;
}

// Of every four units in a row, a sparse matrix keeps two, and four bits of metadata say which.
// A unit is a byte, or half of a word for the wider types.
static unsigned sparse_partner(const struct product *p, const uint32_t *metadata, unsigned row,
                               unsigned column) {
    unsigned bits = ptx_bits(p->a.type), unit = bits >= 16 ? 16 : 8;
    unsigned kept = column * bits / unit, group = kept / 2;
    unsigned lanes = p->a.columns * bits / unit / 8; // that give metadata, in each quad
    unsigned lane = unit == 16 ? group / 4 : group / 8 * 2 + row / 8;
    unsigned nibble = unit == 16 ? row / 8 * 4 + group % 4 : group % 8;
    unsigned choice =
        metadata[row % 8 * 4 + (p->selector * lanes + lane) % 4] >> (4 * nibble + kept % 2 * 2) & 3;
    return ((4 * group + choice) * unit + column * bits % unit) / bits;
}

void matrix_partners(const struct op *op, const uint8_t *rows, unsigned row, uint8_t *partners) {
    const struct product *p = op->product;
    unsigned metadata = p->a.registers + p->b.registers + p->c.registers;
    for (unsigned column = 0; column < p->a.columns; column++)
        partners[column] =
            (uint8_t)(p->is_sparse
                          ? sparse_partner(p, (const uint32_t *)(rows + wide_source(op, metadata)),
                                           row, column)
                      : p->is_batched ? row / 8 * p->a.columns + column
                                      : column);
}
