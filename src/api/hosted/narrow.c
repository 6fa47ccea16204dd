#include "api/hosted/narrow.h"

#include "cpu/exec/floats.h"

#include <float.h>
#include <math.h>

enum { GROUP = 16 };                        // terms, along the depth or across the columns
static const double MOST_PRODUCTS = 0x1p30; // about a second's work
// Within these, no float below overflows or is rounded.
static const float LEAST_VALUE = 0x1p-40F, GREATEST_VALUE = 0x1p40F, LEAST_POWER = 0x1p-100F;

// A power is a value without its sign and significand.
struct terms {
    float values[GROUP], powers[GROUP];
};

static bool are_moderate(const float *values, int64_t count) {
    bool are = true;
    for (int64_t i = 0; i < count; i++)
        are &= values[i] == 0 ||
               (fabsf(values[i]) >= LEAST_VALUE && fabsf(values[i]) <= GREATEST_VALUE);
    return are;
}

static inline float larger(float a, float b) {
    return a > b ? a : b;
}

static inline float power_of(float value, float least) {
    return larger(f32_from(f32_bits(value) & 0x7f800000), least);
}

static struct terms terms_of(const float *values, int64_t count, float least) {
    struct terms terms = {0};
    for (int64_t i = 0; i < MIN(count, GROUP); i++) {
        terms.values[i] = values[i];
        terms.powers[i] = values[i] == 0 ? 0 : power_of(values[i], least);
    }
    return terms;
}

// How many groups of products are summed at once, and how many bits each and their sum keep.
struct summing {
    size_t groups;
    float scale;
    int sum_bits;
};
static const struct summing OF_16_BITS = {1, 0x1p25F, 23}, OF_8_BITS = {2, 0x1p13F, 13};

// `a` lies along the depth, and each of `b` across the columns.
static void fuse(const struct terms *a, const struct terms *b, struct summing how,
                 float sums[restrict GROUP]) {
    float scales[GROUP];
    int32_t products[GROUP] = {0};
    for (size_t j = 0; j < GROUP; j++)
        scales[j] = power_of(sums[j], LEAST_POWER);
    for (size_t k = 0; k < how.groups * GROUP; k++)
        for (size_t j = 0; j < GROUP; j++)
            scales[j] = larger(a[k / GROUP].powers[k % GROUP] * b[k].powers[j], scales[j]);
    for (size_t j = 0; j < GROUP; j++)
        scales[j] = how.scale / scales[j];
    for (size_t k = 0; k < how.groups * GROUP; k++)
        for (size_t j = 0; j < GROUP; j++)
            products[j] += (int32_t)(a[k / GROUP].values[k % GROUP] * b[k].values[j] * scales[j]);
    uint64_t kept = UINT64_MAX << (DBL_MANT_DIG - 1 - how.sum_bits);
    for (size_t j = 0; j < GROUP; j++) {
        double exact = (double)products[j] + (int32_t)(sums[j] * scales[j]);
        sums[j] = (float)f64_from(f64_bits(exact) & kept) / scales[j];
    }
}

bool warpcheck_multiply_narrow(const struct narrow_product *p) {
    if ((double)p->rows * (double)MAX(p->columns, GROUP) * (double)p->depth > MOST_PRODUCTS ||
        !are_moderate(p->a, p->rows * p->depth) || !are_moderate(p->b, p->depth * p->columns))
        return false;
    struct summing how = p->has_8_bits ? OF_8_BITS : OF_16_BITS;
    float a_least = ldexpf(1, (int)p->a_exponent), b_least = ldexpf(1, (int)p->b_exponent);
    size_t groups = round_up((uint64_t)p->depth, how.groups * GROUP) / GROUP;
    struct terms *a = NEW_ARRAY(struct terms, (size_t)p->rows * groups),
                 *b = NEW_ARRAY(struct terms, groups * GROUP);
    for (int64_t row = 0; row < p->rows; row++)
        for (int64_t k = 0; k < p->depth; k += GROUP)
            a[(size_t)row * groups + (size_t)k / GROUP] =
                terms_of(p->a + row * p->depth + k, p->depth - k, a_least);
    for (int64_t column = 0; column < p->columns; column += GROUP) {
        for (int64_t k = 0; k < p->depth; k++)
            b[k] = terms_of(p->b + k * p->columns + column, p->columns - column, b_least);
        for (int64_t row = 0; row < p->rows; row++) {
            float sums[GROUP] = {0};
            for (size_t at = 0; at < groups; at += how.groups)
                fuse(a + (size_t)row * groups + at, b + at * GROUP, how, sums);
            memcpy(p->sums + row * p->columns + column, sums,
                   (size_t)MIN(p->columns - column, GROUP) * sizeof(float));
        }
    }
    free(a);
    free(b);
    return true;
}
