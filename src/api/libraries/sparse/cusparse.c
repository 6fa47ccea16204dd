// cuSPARSE's products. No call needs a buffer, or any analysis beforehand.
#include "api/libraries/sparse/sparse.h"
#include "api/libraries/sparse/triangular.h"

enum { INVALID_VALUE = 3, EXECUTION_FAILED = 6, NOT_SUPPORTED = 10 };
// Programs allocate what they are told, and some take a null pointer for a failure.
enum { TOKEN_BYTES = 256 };

// C = alpha A B + beta C
struct sparse_product {
    struct sparse a;
    struct matrix b, c;
    struct scalar alpha, beta;
};

static void compute_product(struct turn *turn, const void *parameters) {
    const struct sparse_product *p = parameters;
    number alpha = scalar_get(turn, &p->alpha), beta = scalar_get(turn, &p->beta);
    struct entry *entries = sparse_read(turn, &p->a);
    struct matrix b = matrix_open(turn, p->b, 0, OPERAND_READ),
                  c = matrix_open(turn, p->c, 0, OPERAND_WRITTEN | (beta != 0 ? OPERAND_READ : 0));
    for (int64_t j = 0; entries && !turn->has_failed && j < c.columns; j++) {
        number *sums = NEW_ARRAY(number, (size_t)c.rows + 1);
        for (const struct entry *e = entries; e < entries + p->a.count; e++)
            sums[e->row] += times(e->value, matrix_get(&b, e->column, j));
        for (int64_t i = 0; i < c.rows; i++)
            matrix_set(&c, i, j,
                       times(alpha, sums[i]) + (beta != 0 ? times(beta, matrix_get(&c, i, j)) : 0));
        free(sums);
    }
    free(entries);
}

static int multiply(const struct library_handle *handle, int operation, const void *alpha,
                    const void *matrix, const void *beta, cudaDataType type,
                    struct sparse_product *p) {
    LIBRARY_TRY(sparse_describe(matrix, &p->a));
    LIBRARY_TRY(handle_scalar(handle, "alpha", alpha, type, &p->alpha));
    LIBRARY_TRY(handle_scalar(handle, "beta", beta, type, &p->beta));
    p->a = sparse_transposed(p->a, (enum transposition)operation);
    if (p->a.columns != p->b.rows || p->a.rows != p->c.rows || p->b.columns != p->c.columns)
        return library_fail("the shapes of the operands do not fit together");
    return library_submit(handle->stream, compute_product, p, sizeof *p, false);
}

static int spmv(const struct library_handle *handle, int operation, const void *alpha,
                const void *matrix, const void *x, const void *beta, const void *y,
                cudaDataType type) {
    struct sparse_product p = {0};
    LIBRARY_TRY(handle_check(handle));
    LIBRARY_TRY(dense_vector_describe("the vector X", x, &p.b));
    LIBRARY_TRY(dense_vector_describe("the vector Y", y, &p.c));
    return multiply(handle, operation, alpha, matrix, beta, type, &p);
}

static int spmm(const struct library_handle *handle, int operation, int b_operation,
                const void *alpha, const void *matrix, const void *b, const void *beta,
                const void *c, cudaDataType type) {
    struct sparse_product p = {0};
    LIBRARY_TRY(handle_check(handle));
    LIBRARY_TRY(dense_matrix_describe("the matrix B", b, &p.b));
    LIBRARY_TRY(dense_matrix_describe("the matrix C", c, &p.c));
    p.b = matrix_transposed(p.b, (enum transposition)b_operation);
    return multiply(handle, operation, alpha, matrix, beta, type, &p);
}

// These differ in which argument takes the answer.
static int buffer_size(const struct library_handle *handle) {
    const char *symbol = library_symbol();
    bool is_legacy = strstr(symbol, "csrilu02");
    void *bytes = (void *)argument_at(library_arguments(), is_legacy                ? 8
                                                           : strstr(symbol, "SpMM") ? 10
                                                                                    : 9);
    LIBRARY_TRY(handle_check(handle));
    return is_legacy ? LIBRARY_ANSWER((int *)bytes, TOKEN_BYTES)
                     : LIBRARY_ANSWER((size_t *)bytes, TOKEN_BYTES);
}

// The real library would go to the GPU for an info structure, so a handle stands for one.
static const void *find_more(const char *symbol) {
    if (strstr(symbol, "Info") && starts_with(symbol, "cusparseCreate"))
        return library_handle_create;
    if (strstr(symbol, "Info") && starts_with(symbol, "cusparseDestroy"))
        return library_handle_destroy;
    const char *name = symbol + strlen("cusparseS");
    return !strcmp(name, "csrilu02")              ? (const void *)incomplete_factor
           : !strcmp(name, "csrilu02_bufferSize") ? (const void *)buffer_size
           : !strcmp(name, "csrilu02_analysis")   ? (const void *)handle_check
                                                  : NULL;
}

static const struct stand_in STAND_INS[] = {
    {"Create", library_handle_create},
    {"Destroy", library_handle_destroy},
    {"SetStream", handle_set_stream},
    {"GetStream", handle_get_stream},
    {"SetPointerMode", handle_set_pointer_mode},
    {"GetPointerMode", handle_get_pointer_mode},
    {"SpMV", spmv},
    {"SpMV_bufferSize", buffer_size},
    {"SpMV_preprocess", handle_check},
    {"SpMM", spmm},
    {"SpMM_bufferSize", buffer_size},
    {"SpMM_preprocess", handle_check},
    {"SpSV_solve", triangle_solve},
    {"SpSV_bufferSize", buffer_size},
    {"SpSV_analysis", handle_check},
    {0},
};

// Descriptors of every kind.
static const char *const HOST_ONLY[] = {
    "cusparseCreate", "cusparseDestroy", "cusparseGetMat", "cusparseSetMat",  "Descr",
    "MatGet",         "MatSet",          "VecGet",         "VecSet",          "CsrGet",
    "CscGet",         "CooGet",          "SetPointers",    "SetStridedBatch", NULL};

const struct library SPARSE_LIBRARY = {"cusparse",
                                       NOT_SUPPORTED,
                                       EXECUTION_FAILED,
                                       INVALID_VALUE,
                                       INVALID_VALUE,
                                       "CUSPARSE_STATUS_INVALID_VALUE",
                                       "CUSPARSE_STATUS_INVALID_VALUE",
                                       STAND_INS,
                                       find_more,
                                       HOST_ONLY};
