// Products of matrices of integers and narrow floats, the latter rounded as on an H100.
//
// Up to 16 exact products and the addend are lined up on the largest of their exponents. Each is
// cut off 25 bits below that, and their exact sum is truncated to f32 or rounded to f16. For 8-bit
// floats, wgmma takes 32 products at once, and keeps only 13 bits of them and of their sum.
#include "cpu/matrix/matrix.h"

#include "cpu/vector/half.h"

// The analyser cannot see that a fragment's tables name every cell.
// NOLINTBEGIN(clang-analyzer-core.*)

enum {
    KEPT_BITS = 25,
    NARROW_KEPT_BITS = 13,
    ZERO_EXPONENT = -1000,
    LEAST_SUM_EXPONENT = -300,
    MAX_FLOAT_CELLS = 512,
    GROUP = 8
};
// Unrolling would come first, and keep the loop from becoming one vector operation.
#define EACH_IN_GROUP(i) _Pragma("GCC unroll 1") for (size_t i = 0; i < GROUP; i++)

// A subnormal keeps its format's least exponent, as it does in hardware.
struct terms {
    _Alignas(32) float values[MAX_FLOAT_CELLS], significands[MAX_FLOAT_CELLS];
    int32_t exponents[MAX_FLOAT_CELLS];
    bool are_finite;
};

static inline float power_of_two(int32_t exponent) {
    return f32_from((uint32_t)(exponent + 127) << 23);
}

static void split(struct terms *terms, size_t count, enum ptx_type type) {
    int32_t least = type == PTX_BF16 || ptx_bits(type) == 32 ? -126 : type == PTX_E4M3 ? -6 : -14;
    int32_t overflows = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = f32_bits(terms->values[i]);
        int32_t exponent = MAX((int32_t)(bits >> 23 & 0xff) - 127, least);
        overflows |= exponent == 128;
        uint32_t significand =
            f32_bits(terms->values[i] * power_of_two(1 - MIN(exponent, 127)) / 2);
        terms->significands[i] = f32_from(exponent == 128 ? 0 : significand);
        terms->exponents[i] = bits << 1 ? exponent : ZERO_EXPONENT;
    }
    terms->are_finite = !overflows;
}

static void read_values(const struct op *op, const uint8_t *rows, unsigned first_source,
                        const struct fragment *f, float *values) {
    for (unsigned element = 0; element < f->elements; element++) {
        const uint32_t *words =
            (const uint32_t *)(rows +
                               wide_source(op, first_source + fragment_register(f, element)));
        unsigned shift = fragment_shift(f, element);
        uint32_t kept = f->type == PTX_F32    ? UINT32_MAX
                        : f->type == PTX_TF32 ? 0xffffe000
                                              : 0xffff0000;
        float lanes[WARP_SIZE], *first = values + f->element_cells[element];
        if (f->type == PTX_F16)
            EACH_LANE(lane)
                lanes[lane] = half_value(words[lane] >> shift);
        else if (ptx_bits(f->type) == 8)
            EACH_LANE(lane)
                lanes[lane] = (float)float_decode(f->type, words[lane] >> shift & 0xff);
        else
            EACH_LANE(lane)
                lanes[lane] = f32_from(words[lane] << (32 - ptx_bits(f->type) - shift) & kept);
        EACH_LANE(lane)
            first[f->lane_cells[lane]] = lanes[lane];
    }
}

// Some cells of a row of a, and the rows of b that they meet, for a group of columns.
struct step {
    const struct terms *a, *b;
    int kept_bits;
    unsigned a_row, a_cells[32], b_cells[32], count;
};

// Left to itself, the compiler keeps a group's running values in memory.
typedef s32 group_ints __attribute__((vector_size(4 * GROUP), aligned(4)));
typedef f32 group_floats __attribute__((vector_size(4 * GROUP), aligned(4)));
#define EXPONENTS(terms, at) (*(const group_ints *)((terms)->exponents + (at)))
#define SIGNIFICANDS(terms, at) (*(const group_floats *)((terms)->significands + (at)))

static inline void raise_to(group_ints *largest, const group_ints *other) {
    *largest ^= (*largest ^ *other) & (*other > *largest);
}

static inline void add_lined_up(group_ints *sum, const group_floats *significands,
                                const group_ints *biased_exponents) {
    group_ints scales = (*biased_exponents & (*biased_exponents > 0)) << 23;
    *sum += __builtin_convertvector(*significands * (group_floats)scales, group_ints);
}

static void fuse(const struct step *s, size_t column, const struct terms *c, size_t at,
                 double sums[GROUP]) {
    group_ints largest = (group_ints){0} + LEAST_SUM_EXPONENT, exponents = EXPONENTS(c, at);
    raise_to(&largest, &exponents);
    for (unsigned k = 0; k < s->count; k++) {
        exponents =
            s->a->exponents[s->a_row + s->a_cells[k]] + EXPONENTS(s->b, s->b_cells[k] + column);
        raise_to(&largest, &exponents);
    }
    // The addend is summed apart, since the whole could overflow.
    group_ints bias = s->kept_bits + 127 - largest, products = {0}, addend = {0};
    group_floats significands = SIGNIFICANDS(c, at);
    exponents = EXPONENTS(c, at) + bias;
    add_lined_up(&addend, &significands, &exponents);
    for (unsigned k = 0; k < s->count; k++) {
        size_t a = s->a_row + s->a_cells[k], b = s->b_cells[k] + column;
        significands = s->a->significands[a] * SIGNIFICANDS(s->b, b);
        exponents = s->a->exponents[a] + EXPONENTS(s->b, b) + bias;
        add_lined_up(&products, &significands, &exponents);
    }
    EACH_IN_GROUP(i)
        sums[i] = ((f64)products[i] + addend[i]) *
                  f64_from((u64)(largest[i] - s->kept_bits + 1023) << 52);
}

static void admit_infinities(const struct step *s, size_t column, const float *c,
                             double sums[GROUP]) {
    EACH_IN_GROUP(i) {
        double sum = c[i];
        for (unsigned k = 0; k < s->count; k++)
            sum += (double)s->a->values[s->a_row + s->a_cells[k]] *
                   s->b->values[s->b_cells[k] + column + i];
        sums[i] = isfinite(sum) ? sums[i] : sum;
    }
}

static inline float towards_zero(double value) {
    float nearest = (float)value;
    return f32_from(f32_bits(nearest) - ((fabsf(nearest) > fabs(value)) & (fabs(value) < 0x1p128)));
}

// Adds to c the products of those of a's columns whose number, masked, is `wanted`.
static void accumulate(const struct op *op, const uint8_t *rows, struct step step, unsigned mask,
                       unsigned wanted, struct terms *c) {
    const struct product *p = op->product;
    uint32_t kept = step.kept_bits == KEPT_BITS ? UINT32_MAX : UINT32_MAX << (23 - step.kept_bits);
    uint8_t partners[MAX_PRODUCT_DEPTH];
    for (unsigned row = 0; row < p->d.rows; row++) {
        if (!row || p->is_sparse) {
            matrix_partners(op, rows, row, partners);
            step.count = 0;
            for (unsigned k = 0; k < p->a.columns && step.count < COUNT_OF(step.a_cells); k++) {
                step.a_cells[step.count] = k;
                step.b_cells[step.count] = partners[k] * p->b.columns;
                step.count += (k & mask) == wanted;
            }
        }
        step.a_row = row * p->a.columns;
        for (size_t column = 0; column < p->d.columns; column += GROUP) {
            size_t at = (size_t)row * p->d.columns + column;
            double sums[GROUP];
            fuse(&step, column, c, at, sums);
            if (!(step.a->are_finite & step.b->are_finite & c->are_finite))
                admit_infinities(&step, column, c->values + at, sums);
            if (p->d.type == PTX_F16 && p->c.type == PTX_F16)
                EACH_IN_GROUP(i)
                    c->values[at + i] = half_value(half_bits(to_odd_float(sums[i]))) + 0.0F;
            else
                EACH_IN_GROUP(i)
                    c->values[at + i] = f32_from(f32_bits(towards_zero(sums[i])) & kept) + 0.0F;
        }
    }
}

static void write_values(const struct op *op, struct warp *warp, const float *values) {
    const struct fragment *f = &op->product->d;
    for (size_t i = 0; i < f->registers; i++) {
        const float *low = values + f->element_cells[f->type == PTX_F16 ? 2 * i : i];
        uint32_t lanes[WARP_SIZE];
        if (f->type == PTX_F16)
            EACH_LANE(lane)
                lanes[lane] = half_bits(low[f->lane_cells[lane]]) |
                              half_bits(low[f->element_cells[1] + f->lane_cells[lane]]) << 16;
        else
            EACH_LANE(lane)
                lanes[lane] = f32_bits(f32_canonical(low[f->lane_cells[lane]]));
        blend_32((uint32_t *)(warp->rows + wide_result(op, (unsigned)i)), lanes, warp->mask);
    }
}

static void multiply_floats(const struct op *op, struct warp *warp) {
    const struct product *p = op->product;
    size_t count = (size_t)p->d.rows * p->d.columns;
    struct terms a, b, c;
    float addends[MAX_RESULT_CELLS];
    read_values(op, warp->rows, 0, &p->a, a.values);
    read_values(op, warp->rows, p->a.registers, &p->b, b.values);
    read_values(op, warp->rows, p->a.registers + p->b.registers, &p->c, addends);
    // For mma, 8-bit floats are widened to halves and multiplied in two steps, and c is added last.
    bool is_narrow = ptx_bits(p->a.type) == 8, adds_last = is_narrow && !p->is_warpgroup;
    struct step step = {&a, &b, is_narrow && !adds_last ? NARROW_KEPT_BITS : KEPT_BITS};
    split(&a, (size_t)p->a.rows * p->a.columns, adds_last ? PTX_F16 : p->a.type);
    split(&b, (size_t)p->b.rows * p->b.columns, adds_last ? PTX_F16 : p->b.type);
    unsigned mask = adds_last ? 2 : p->a.type == PTX_TF32 && op->insn->opcode == OP_WMMA ? 4 : 0;
    for (size_t i = 0; i < count; i++)
        c.values[i] = adds_last ? 0 : addends[i];
    for (unsigned wanted = 0; wanted <= mask; wanted += MAX(mask, 1)) {
        split(&c, count, p->d.type == PTX_F16 ? p->c.type : PTX_F32);
        accumulate(op, warp->rows, step, mask, wanted, &c);
    }
    for (size_t i = 0; adds_last && i < count; i++)
        c.values[i] += addends[i];
    write_values(op, warp, c.values);
}

static void read_integers(const struct op *op, const uint8_t *rows, unsigned first_source,
                          const struct fragment *f, int32_t *values) {
    unsigned unused = 32 - ptx_bits(f->type);
    uint32_t kept = ptx_is_signed(f->type) ? UINT32_MAX : UINT32_MAX >> unused;
    for (unsigned element = 0; element < f->elements; element++) {
        const uint32_t *words =
            (const uint32_t *)(rows +
                               wide_source(op, first_source + fragment_register(f, element)));
        unsigned shift = unused - fragment_shift(f, element);
        int32_t lanes[WARP_SIZE], *first = values + f->element_cells[element];
        EACH_LANE(lane)
            lanes[lane] = (int32_t)((uint32_t)((int32_t)(words[lane] << shift) >> unused) & kept);
        EACH_LANE(lane)
            first[f->lane_cells[lane]] = lanes[lane];
    }
}

// No sum of products alone can overflow.
static void multiply_integers(const struct op *op, struct warp *warp) {
    const struct product *p = op->product;
    int32_t a[MAX_MATRIX_CELLS], b[MAX_MATRIX_CELLS], c[MAX_RESULT_CELLS];
    uint8_t partners[MAX_PRODUCT_DEPTH];
    bool counts_differences = ptx_has(op->insn, MOD(XOR)),
         saturates = ptx_has(op->insn, MOD(SATFINITE));
    read_integers(op, warp->rows, 0, &p->a, a);
    read_integers(op, warp->rows, p->a.registers, &p->b, b);
    read_integers(op, warp->rows, p->a.registers + p->b.registers, &p->c, c);
    for (unsigned row = 0; row < p->d.rows; row++) {
        if (!row || p->is_sparse)
            matrix_partners(op, warp->rows, row, partners);
        for (size_t column = 0; column < p->d.columns; column += GROUP) {
            int32_t sums[GROUP] = {0}, *cells = c + (size_t)row * p->d.columns + column;
            for (size_t k = 0; k < p->a.columns; k++) {
                const int32_t own = a[(size_t)row * p->a.columns + k],
                              *others = b + (size_t)partners[k] * p->b.columns + column;
                EACH_IN_GROUP(i)
                    sums[i] += counts_differences ? own ^ others[i] : own * others[i];
            }
            EACH_IN_GROUP(i) {
                int32_t wrapped = (int32_t)((uint32_t)cells[i] + (uint32_t)sums[i]);
                bool overflows = ((cells[i] ^ wrapped) & (sums[i] ^ wrapped)) < 0;
                cells[i] = saturates & overflows ? INT32_MAX ^ sums[i] >> 31 : wrapped;
            }
        }
    }
    for (unsigned i = 0; i < p->d.registers; i++) {
        uint32_t lanes[WARP_SIZE];
        EACH_LANE(lane)
            lanes[lane] = (uint32_t)c[p->d.element_cells[i] + p->d.lane_cells[lane]];
        blend_32((uint32_t *)(warp->rows + wide_result(op, i)), lanes, warp->mask);
    }
}

const struct op *VECTOR(exec_multiply_matrices)(const struct op *op, struct warp *warp) {
    (op->product->d.type == PTX_S32 ? multiply_integers : multiply_floats)(op, warp);
    return wide_end(op);
}

// NOLINTEND(clang-analyzer-core.*)
