#include "api/libraries/blas/factor.h"

#include <math.h>

struct factoring {
    struct matrix a, pivots, statuses; // without an address for pivots, rows stay in place
    int64_t batch;
};

static double magnitude(number value) {
    return fabs(creal(value)) + fabs(cimag(value));
}

static void bring_up_pivot(const struct matrix *a, const struct matrix *pivots, int64_t k) {
    int64_t best = k;
    for (int64_t i = k + 1; i < a->rows; i++)
        best = magnitude(matrix_get(a, i, k)) > magnitude(matrix_get(a, best, k)) ? i : best;
    matrix_set(pivots, k, 0, (double)best + 1);
    for (int64_t j = 0; j < a->columns; j++) {
        number kept = matrix_get(a, k, j);
        matrix_set(a, k, j, matrix_get(a, best, j));
        matrix_set(a, best, j, kept);
    }
}

// Returns the number of the first pivot that is zero, counting from 1, or else 0.
static int64_t factor(const struct matrix *a, const struct matrix *pivots) {
    int64_t singular = 0;
    for (int64_t k = 0; k < a->rows; k++) {
        if (pivots->data)
            bring_up_pivot(a, pivots, k);
        number pivot = matrix_get(a, k, k);
        singular = singular ?: pivot == 0 ? k + 1 : 0;
        for (int64_t i = k + 1; pivot != 0 && i < a->rows; i++) {
            matrix_set(a, i, k, matrix_get(a, i, k) / pivot);
            for (int64_t j = k + 1; j < a->columns; j++)
                matrix_set(a, i, j,
                           matrix_get(a, i, j) - times(matrix_get(a, i, k), matrix_get(a, k, j)));
        }
    }
    return singular;
}

static void compute(struct turn *turn, const void *parameters) {
    const struct factoring *call = parameters;
    for (int64_t i = 0; i < call->batch; i++) {
        struct matrix a = matrix_open(turn, call->a, i, OPERAND_READ | OPERAND_WRITTEN),
                      pivots = matrix_open(turn, call->pivots, i, OPERAND_WRITTEN),
                      statuses = matrix_open(turn, call->statuses, i, OPERAND_WRITTEN);
        int64_t singular = turn->has_failed ? 0 : factor(&a, &pivots);
        if (statuses.data)
            matrix_set(&statuses, 0, 0, (double)singular);
    }
}

int factor_batch(const struct library_handle *handle, int n, uint64_t matrices, int leading,
                 uint64_t pivots, uint64_t statuses, int batch) {
    LIBRARY_TRY(handle_check(handle));
    if (n < 0 || batch < 0 || leading < n)
        return library_fail("a size is negative, or the leading dimension is less than n");
    struct factoring call = {
        {"the argument A", matrices, library_precision(), n, n, 1, leading, .is_indirect = true},
        {"the argument P", pivots, CUDA_R_32I, pivots ? n : 0, 1, 1, 0, n},
        {"the argument info", statuses, CUDA_R_32I, !!statuses, 1, 1, 0, 1},
        batch};
    return library_submit(handle->stream, compute, &call, sizeof call, false);
}
