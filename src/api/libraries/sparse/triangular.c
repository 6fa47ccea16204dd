#include "api/libraries/sparse/triangular.h"

#include "api/libraries/sparse/sparse.h"

enum { FILL_MODE, DIAGONAL_TYPE };

struct solve {
    struct sparse a;
    struct matrix x, y;
    struct scalar alpha;
    int is_upper, has_unit_diagonal;
};

static int by_row(const void *a, const void *b) {
    return COMPARE(((const struct entry *)a)->row, ((const struct entry *)b)->row);
}

static void compute_solve(struct turn *turn, const void *parameters) {
    const struct solve *s = parameters;
    number alpha = scalar_get(turn, &s->alpha);
    struct entry *entries = sparse_read(turn, &s->a);
    struct matrix x = matrix_open(turn, s->x, 0, OPERAND_READ),
                  y = matrix_open(turn, s->y, 0, OPERAND_WRITTEN);
    if (entries)
        qsort(entries, (size_t)s->a.count, sizeof *entries, by_row);
    int64_t step = s->is_upper ? -1 : 1, at = s->is_upper ? s->a.count - 1 : 0;
    for (int64_t done = 0; entries && !turn->has_failed && done < y.rows; done++) {
        int64_t row = s->is_upper ? y.rows - 1 - done : done;
        number sum = times(alpha, matrix_get(&x, row, 0)), diagonal = 0;
        for (; at >= 0 && at < s->a.count && entries[at].row == row; at += step)
            if (entries[at].column == row)
                diagonal = entries[at].value;
            else if (COMPARE(row, entries[at].column) == step)
                sum -= times(entries[at].value, matrix_get(&y, entries[at].column, 0));
        matrix_set(&y, row, 0, s->has_unit_diagonal ? sum : sum / diagonal);
    }
    free(entries);
}

int triangle_solve(const struct library_handle *handle, int operation, const void *alpha,
                   const void *matrix, const void *x, const void *y, cudaDataType type) {
    struct solve s = {0};
    LIBRARY_TRY(handle_check(handle) ?: sparse_describe(matrix, &s.a));
    LIBRARY_TRY(dense_vector_describe("the vector X", x, &s.x));
    LIBRARY_TRY(dense_vector_describe("the vector Y", y, &s.y));
    LIBRARY_TRY(handle_scalar(handle, "alpha", alpha, type, &s.alpha));
    LIBRARY_TRY(LIBRARY_ASK("cusparseSpMatGetAttribute", matrix, (void *)FILL_MODE, &s.is_upper,
                            (void *)sizeof(int)));
    LIBRARY_TRY(LIBRARY_ASK("cusparseSpMatGetAttribute", matrix, (void *)DIAGONAL_TYPE,
                            &s.has_unit_diagonal, (void *)sizeof(int)));
    if (s.a.rows != s.a.columns || s.x.rows != s.a.rows || s.y.rows != s.a.rows)
        return library_fail("the matrix is not square, or a vector does not fit it");
    s.a = sparse_transposed(s.a, (enum transposition)operation);
    s.is_upper ^= operation != AS_IT_IS;
    return library_submit(handle->stream, compute_solve, &s, sizeof s, false);
}

// Eliminates within the matrix's own pattern. Each row's columns are in order.
static void eliminate(struct entry *entries, int64_t count, int64_t rows) {
    struct entry **diagonals = NEW_ARRAY(struct entry *, (size_t)rows + 1), *end = entries + count;
    for (struct entry *e = entries; e < end; e++) {
        const struct entry *pivot = diagonals[e->column];
        if (e->column == e->row)
            diagonals[e->row] = e;
        if (e->column >= e->row || !pivot)
            continue;
        e->value /= pivot->value;
        const struct entry *above = pivot + 1;
        for (struct entry *own = e + 1; own < end && own->row == e->row; own++) {
            while (above->row == pivot->row && above->column < own->column)
                above++;
            if (above->row == pivot->row && above->column == own->column)
                own->value -= times(e->value, above->value);
        }
    }
    free((void *)diagonals);
}

static void compute_factor(struct turn *turn, const void *parameters) {
    const struct sparse *a = parameters;
    struct entry *entries = sparse_read(turn, a);
    if (!entries)
        return;
    struct matrix values = matrix_open(turn, a->values, 0, OPERAND_WRITTEN);
    eliminate(entries, a->count, a->rows);
    for (int64_t i = 0; i < a->count; i++)
        matrix_set(&values, i, 0, entries[i].value);
    free(entries);
}

int incomplete_factor(const struct library_handle *handle, int rows, int count,
                      const void *description, uint64_t values, uint64_t offsets,
                      uint64_t columns) {
    LIBRARY_TRY(handle_check(handle));
    if (rows < 0 || count < 0 || !description)
        return library_fail("a size is negative, or the description is a null pointer");
    struct sparse a = {rows,
                       rows,
                       count,
                       LIBRARY_ASK("cusparseGetMatIndexBase", description),
                       vector_at("the array of row offsets", offsets, CUDA_R_32I, rows + 1L, 1),
                       vector_at("the array of column indices", columns, CUDA_R_32I, count, 1),
                       vector_at("the array of values", values, library_precision(), count, 1),
                       ROWS_COMPRESSED};
    return library_submit(handle->stream, compute_factor, &a, sizeof a, false);
}
