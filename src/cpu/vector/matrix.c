// Products of matrices of narrow floats, rounded as an H100's tensor cores round them.
//
// Up to 16 exact products and the addend are lined up on the largest of their exponents. Each is
// cut off 25 bits below that, and their exact sum is truncated to f32 or rounded to f16.
#include "cpu/matrix.h"

#include "cpu/floats.h"
#include "cpu/vector/lanes.h"

enum { KEPT_BITS = 25, ZERO_EXPONENT = -1000, MAX_FLOAT_CELLS = 512, GROUP = 8 };
#define EACH_IN_GROUP(i) for (size_t i = 0; i < GROUP; i++)

// A subnormal keeps its format's least exponent, as it does in hardware.
struct terms {
    _Alignas(32) float values[MAX_FLOAT_CELLS], significands[MAX_FLOAT_CELLS];
    int32_t exponents[MAX_FLOAT_CELLS];
    bool are_finite;
};

static inline float power_of_two(int32_t exponent) {
    return f32_from((uint32_t)(exponent + 127) << 23);
}

static inline float half_value(uint32_t bits) {
    uint32_t magnitude = f32_bits(f32_from((bits & 0x7fff) << 13) * 0x1p112F);
    return f32_from(magnitude | ((bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0) |
                    (bits & 0x8000) << 16);
}

static void split(struct terms *terms, size_t count, enum ptx_type type) {
    int32_t least = type == PTX_BF16 || ptx_bits(type) == 32 ? -126 : -14, overflows = 0;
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
    unsigned a_cells[16], b_cells[16], count;
};

static inline int32_t lined_up(float significand, int32_t exponent, int32_t largest) {
    return (int32_t)(significand * power_of_two(MAX(exponent - largest + KEPT_BITS, -8)));
}

static void fuse(const struct step *s, size_t column, const struct terms *c, size_t at,
                 double sums[GROUP]) {
    int32_t largest[GROUP], parts[2][GROUP]; // in two parts, since the whole could overflow
    EACH_IN_GROUP(i)
    largest[i] = MAX(c->exponents[at + i], -300);
    for (unsigned k = 0; k < s->count; k++) {
        const int32_t own = s->a->exponents[s->a_cells[k]],
                      *others = s->b->exponents + s->b_cells[k] + column;
        EACH_IN_GROUP(i)
        largest[i] = MAX(largest[i], own + others[i]);
    }
    EACH_IN_GROUP(i) {
        parts[0][i] = lined_up(c->significands[at + i], c->exponents[at + i], largest[i]);
        parts[1][i] = 0;
    }
    for (unsigned k = 0; k < s->count; k++) {
        size_t a = s->a_cells[k], b = s->b_cells[k] + column;
        EACH_IN_GROUP(i)
        parts[k % 2][i] += lined_up(s->a->significands[a] * s->b->significands[b + i],
                                    s->a->exponents[a] + s->b->exponents[b + i], largest[i]);
    }
    EACH_IN_GROUP(i)
    sums[i] = ((double)parts[0][i] + parts[1][i]) *
              f64_from((uint64_t)(largest[i] - KEPT_BITS + 1023) << 52);
}

static void admit_infinities(const struct step *s, size_t column, const float *c,
                             double sums[GROUP]) {
    EACH_IN_GROUP(i) {
        double sum = c[i];
        for (unsigned k = 0; k < s->count; k++)
            sum += (double)s->a->values[s->a_cells[k]] * s->b->values[s->b_cells[k] + column + i];
        sums[i] = isfinite(sum) ? sums[i] : sum;
    }
}

static float to_half(double value) {
    return half_value((uint32_t)float_encode(PTX_F16, value, ROUND_NEAREST));
}

static inline float truncated(double value) {
    float nearest = (float)value;
    return f32_from(f32_bits(nearest) - ((fabs(nearest) > fabs(value)) & (fabs(value) < 0x1p128)));
}

// Adds to c the products of those of a's columns whose number, masked, is `wanted`.
static void accumulate(const struct op *op, const uint8_t *rows, struct step step, unsigned mask,
                       unsigned wanted, struct terms *c) {
    const struct product *p = op->product;
    uint8_t partners[MAX_PRODUCT_DEPTH];
    for (unsigned row = 0; row < p->d.rows; row++) {
        if (!row || p->is_sparse)
            matrix_partners(op, rows, row, partners);
        step.count = 0;
        for (unsigned k = 0; k < p->a.columns && step.count < COUNT_OF(step.a_cells); k++) {
            step.a_cells[step.count] = row * p->a.columns + k;
            step.b_cells[step.count] = partners[k] * p->b.columns;
            step.count += (k & mask) == wanted;
        }
        for (size_t column = 0; column < p->d.columns; column += GROUP) {
            size_t at = (size_t)row * p->d.columns + column;
            double sums[GROUP];
            fuse(&step, column, c, at, sums);
            if (!(step.a->are_finite & step.b->are_finite & c->are_finite))
                admit_infinities(&step, column, c->values + at, sums);
            if (p->d.type == PTX_F16 && p->c.type == PTX_F16)
                EACH_IN_GROUP(i) c->values[at + i] = to_half(sums[i]) + 0.0F;
            else
                EACH_IN_GROUP(i) c->values[at + i] = truncated(sums[i]) + 0.0F;
        }
    }
}

const struct op *VECTOR(exec_multiply_matrices)(const struct op *op, struct warp *warp) {
    const struct product *p = op->product;
    size_t count = (size_t)p->d.rows * p->d.columns;
    struct terms a, b, c;
    float addends[MAX_RESULT_CELLS];
    read_values(op, warp->rows, 0, &p->a, a.values);
    read_values(op, warp->rows, p->a.registers, &p->b, b.values);
    read_values(op, warp->rows, p->a.registers + p->b.registers, &p->c, addends);
    split(&a, (size_t)p->a.rows * p->a.columns, p->a.type);
    split(&b, (size_t)p->b.rows * p->b.columns, p->b.type);
    // 8-bit floats are widened to halves and multiplied in two steps, and c is added at the end.
    bool adds_last = ptx_bits(p->a.type) == 8;
    unsigned mask = ptx_bits(p->a.type) == 8                               ? 2
                    : p->a.type == PTX_TF32 && op->insn->opcode == OP_WMMA ? 4
                                                                           : 0;
    for (size_t i = 0; i < count; i++)
        c.values[i] = adds_last ? 0 : addends[i];
    for (unsigned wanted = 0; wanted <= mask; wanted += MAX(mask, 1)) {
        split(&c, count, p->d.type == PTX_F16 ? p->c.type : PTX_F32);
        accumulate(op, warp->rows, (struct step){&a, &b}, mask, wanted, &c);
    }
    uint64_t cells[MAX_RESULT_CELLS];
    for (size_t i = 0; i < count; i++)
        cells[i] = f32_bits(f32_canonical(adds_last ? c.values[i] + addends[i] : c.values[i]));
    for (size_t i = 0; p->d.type == PTX_F16 && i < count; i++)
        cells[i] = float_encode(PTX_F16, adds_last ? (double)c.values[i] + addends[i] : c.values[i],
                                ROUND_NEAREST);
    matrix_write(op, warp, cells);
    return wide_end(op);
}
