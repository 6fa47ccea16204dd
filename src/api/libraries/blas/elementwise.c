#include "api/libraries/blas/elementwise.h"

#include <math.h>

void compute_sum(struct turn *turn, const void *parameters) {
    const struct elementwise *call = parameters;
    number alpha = scalar_get(turn, &call->alpha), beta = scalar_get(turn, &call->beta);
    struct matrix x = alpha != 0 ? matrix_open(turn, call->x, 0, OPERAND_READ) : call->x,
                  y = beta != 0 ? matrix_open(turn, call->y, 0, OPERAND_READ) : call->y,
                  sum = matrix_open(turn, call->result, 0, OPERAND_WRITTEN);
    for (int64_t j = 0; !turn->has_failed && j < sum.columns; j++)
        for (int64_t i = 0; i < sum.rows; i++)
            matrix_set(&sum, i, j,
                       (x.data ? times(alpha, matrix_get(&x, i, j)) : 0) +
                           (y.data ? times(beta, matrix_get(&y, i, j)) : 0));
}

// Programs clear a buffer by scaling it by zero, though a NaN would survive that.
void compute_scal(struct turn *turn, const void *parameters) {
    const struct elementwise *call = parameters;
    number alpha = scalar_get(turn, &call->alpha);
    struct matrix x =
        matrix_open(turn, call->x, 0, OPERAND_WRITTEN | (alpha != 0 ? OPERAND_READ : 0));
    for (int64_t i = 0; !turn->has_failed && i < x.rows; i++)
        matrix_set(&x, i, 0, times(alpha, matrix_get(&x, i, 0)));
}

// Moving an unwritten element is no fault, so it is not read as an operand of arithmetic is.
static struct matrix open_to_move(struct turn *turn, struct matrix vector) {
    return matrix_open(turn, vector, 0, 0);
}

static void move(struct turn *turn, const struct matrix *to, const struct matrix *from) {
    uint64_t size = element_size(to->type);
    struct object *target = memory_find(to->address), *source = memory_find(from->address);
    bool is_dense = to->row_step == 1 && from->row_step == 1;
    for (int64_t i = 0; i < (is_dense ? 1 : to->rows); i++) {
        uint8_t *into = matrix_element(to, i, 0), *out_of = matrix_element(from, i, 0);
        uint64_t bytes = is_dense ? size * (uint64_t)to->rows : size;
        checks_transfer(&turn->work, (struct span){target, (uint64_t)(into - target->data), bytes},
                        &(struct span){source, (uint64_t)(out_of - source->data), bytes});
        memmove(into, out_of, bytes);
    }
}

void compute_copy(struct turn *turn, const void *parameters) {
    const struct elementwise *call = parameters;
    struct matrix x = open_to_move(turn, call->x),
                  y = matrix_open(turn, call->y, 0, OPERAND_WRITTEN);
    if (!turn->has_failed)
        move(turn, &y, &x);
}

void compute_swap(struct turn *turn, const void *parameters) {
    const struct elementwise *call = parameters;
    struct matrix x = matrix_open(turn, call->x, 0, OPERAND_WRITTEN),
                  y = matrix_open(turn, call->y, 0, OPERAND_WRITTEN);
    for (int64_t i = 0; !turn->has_failed && i < x.rows; i++) {
        number kept;
        memcpy(&kept, matrix_element(&x, i, 0), element_size(x.type));
        memmove(matrix_element(&x, i, 0), matrix_element(&y, i, 0), element_size(x.type));
        memcpy(matrix_element(&y, i, 0), &kept, element_size(x.type));
    }
}

static void reduce(struct turn *turn, const struct elementwise *call,
                   number (*reduction)(const struct matrix *x, const struct matrix *y)) {
    struct matrix x = matrix_open(turn, call->x, 0, OPERAND_READ),
                  y = matrix_open(turn, call->y, 0, OPERAND_READ),
                  result = matrix_open(turn, call->result, 0, OPERAND_WRITTEN);
    if (result.data)
        matrix_set(&result, 0, 0, turn->has_failed ? 0 : reduction(&x, &y));
}

static number dot(const struct matrix *x, const struct matrix *y) {
    number sum = 0;
    for (int64_t i = 0; i < x->rows; i++)
        sum += times(matrix_get(x, i, 0), matrix_get(y, i, 0));
    return sum;
}

// A long double has the range for the square of any double.
static number nrm2(const struct matrix *x, UNUSED const struct matrix *y) {
    long double sum = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        number value = matrix_get(x, i, 0);
        sum += (long double)creal(value) * creal(value) + (long double)cimag(value) * cimag(value);
    }
    return (double)sqrtl(sum);
}

static double magnitude(const struct matrix *x, int64_t i) {
    number value = matrix_get(x, i, 0);
    return fabs(creal(value)) + fabs(cimag(value));
}

static number asum(const struct matrix *x, UNUSED const struct matrix *y) {
    double sum = 0;
    for (int64_t i = 0; i < x->rows; i++)
        sum += magnitude(x, i);
    return sum;
}

// Counts from 1.
static double place_of_extreme(const struct matrix *x, double sign) {
    int64_t best = 0;
    for (int64_t i = 1; i < x->rows; i++)
        best = sign * magnitude(x, i) > sign * magnitude(x, best) ? i : best;
    return x->rows > 0 ? (double)best + 1 : 0;
}

static number amax(const struct matrix *x, UNUSED const struct matrix *y) {
    return place_of_extreme(x, 1);
}

static number amin(const struct matrix *x, UNUSED const struct matrix *y) {
    return place_of_extreme(x, -1);
}

#define REDUCTION(name)                                              \
    void compute_##name(struct turn *turn, const void *parameters) { \
        reduce(turn, parameters, name);                              \
    }
REDUCTION(dot)
REDUCTION(nrm2)
REDUCTION(asum)
REDUCTION(amax)
REDUCTION(amin)
