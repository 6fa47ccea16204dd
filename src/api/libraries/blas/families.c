#include "api/libraries/blas/families.h"

#include "api/libraries/blas/elementwise.h"
#include "api/libraries/blas/product.h"
#include "check/libraries/blas_calls.h"

#define MULTIPLE_GPUS "cublasXt"

// A call's arguments. Its matrices are as they are stored, before any transposition.
struct blas_call {
    const struct library_handle *handle;
    const struct blas_function *function;
    struct matrix operands[MAX_BLAS_OPERANDS];
    struct scalar alpha, beta;
    struct matrix result;
    int64_t p, q, m, n, k, batch;
    bool is_empty, waits;
};

static struct map functions; // by their symbols

static int64_t argument(const struct blas_call *call, char letter, int64_t otherwise) {
    blas_argument(call->function, library_arguments(), letter, &otherwise);
    return otherwise;
}

static const char *name_of(char letter) {
    switch (letter) {
    case 'A': return "the argument A";
    case 'B': return "the argument B";
    case 'C': return "the argument C";
    case 'x': return "the argument x";
    default: return "the argument y";
    }
}

static int take_operand(struct blas_call *call, const struct blas_operand *operand,
                        struct matrix *matrix) {
    int64_t rows = (int64_t)operand->rows, leading = (int64_t)operand->leading;
    if (!element_size(operand->type))
        return library_refuse("with data type %d", operand->type);
    if (!operand->is_vector && leading < MAX(rows, 1))
        return library_fail("the leading dimension of %c is %lld, but it has %lld rows",
                            operand->name, (long long)leading, (long long)rows);
    // The reference forbids that for the x of gemv too, but hardware accepts it.
    bool needs_increment =
        argument(call, 'm', -1) >= 0 && (operand->name == 'y' || argument(call, 'p', -1) < 0);
    if (operand->is_vector && needs_increment && !operand->increment)
        return library_fail("the increment of %c is zero", operand->name);
    *matrix = operand->is_vector
                  ? vector_at(name_of(operand->name), operand->address, operand->type,
                              (int64_t)operand->columns, operand->increment)
                  : (struct matrix){name_of(operand->name),
                                    operand->address,
                                    operand->type,
                                    rows,
                                    (int64_t)operand->columns,
                                    1,
                                    leading};
    if ((matrix->is_indirect = call->function->is_indirect))
        matrix->address = operand->address;
    matrix->batch_step = (int64_t)operand->stride;
    matrix->may_be_on_host = call->waits;
    return 0;
}

static int take_scalars(struct blas_call *call, cudaDataType last_operand) {
    const struct blas_function *function = call->function;
    int64_t pointer = 0, compute_type = argument(call, 'w', -1);
    cudaDataType type = compute_type >= 0 ? product_scalar_type((int)compute_type, last_operand)
                                          : (cudaDataType)argument(call, 'v', function->scalars);
    for (const char *letter = "afbg"; *letter && !call->is_empty; letter++) {
        bool is_alpha = *letter == 'a' || *letter == 'f';
        if (blas_argument(function, library_arguments(), *letter, &pointer))
            LIBRARY_TRY(handle_scalar(call->handle, is_alpha ? "alpha" : "beta", (void *)pointer,
                                      type, is_alpha ? &call->alpha : &call->beta));
    }
    if (!blas_argument(function, library_arguments(), 'r', &pointer))
        return 0;
    if (!pointer)
        return library_fail("the result is a null pointer");
    if (!element_size(type))
        return library_refuse("with data type %d", type);
    call->result =
        vector_at("the result", (uint64_t)pointer,
                  type == CUDA_R_32I && function->has_wide_integers ? CUDA_R_64I : type, 1, 1);
    call->result.may_be_on_host = call->waits = !call->handle->has_device_scalars;
    return 0;
}

static int take_arguments(const struct library_handle *handle, struct blas_call *call) {
    LIBRARY_TRY(handle_check(handle));
    *call = (struct blas_call){handle, map_get_string(&functions, library_symbol()),
                               .waits = starts_with(library_symbol(), MULTIPLE_GPUS)};
    call->p = argument(call, 'p', 0), call->q = argument(call, 'q', 0);
    call->m = argument(call, 'm', 1), call->n = argument(call, 'n', 1);
    call->k = argument(call, 'k', 0), call->batch = argument(call, 'c', 1);
    if (MIN(call->p, call->q) < 0 || MAX(call->p, call->q) > CONJUGATE_TRANSPOSED)
        return library_fail("an operation is none of CUBLAS_OP_N, CUBLAS_OP_T and CUBLAS_OP_C");
    // A vector of negative length is an empty one.
    if (call->m < 0 || call->k < 0 || call->batch < 0 ||
        (call->n < 0 && argument(call, 'm', -1) >= 0))
        return library_fail("a size is negative");
    struct blas_operand operands[MAX_BLAS_OPERANDS];
    size_t count = blas_operands(call->function, library_arguments(), operands);
    for (size_t i = 0; i < count; i++)
        LIBRARY_TRY(take_operand(call, &operands[i], &call->operands[i]));
    call->is_empty = !count || !call->batch;
    return take_scalars(call, count ? operands[count - 1].type : CUDA_R_32F);
}

static int multiply(const struct blas_call *call, struct matrix a, struct matrix b,
                    struct scalar beta) {
    struct product product = {a,
                              b,
                              call->operands[2],
                              call->operands[2],
                              .alpha = call->alpha,
                              .beta = beta,
                              .batch = call->batch};
    return call->is_empty ? 0 : product_submit(call->handle->stream, &product, call->waits);
}

static int gemm(const struct library_handle *handle) {
    struct blas_call call;
    LIBRARY_TRY(take_arguments(handle, &call));
    return multiply(&call, matrix_transposed(call.operands[0], call.p),
                    matrix_transposed(call.operands[1], call.q), call.beta);
}

static int ger(const struct library_handle *handle) {
    struct blas_call call;
    LIBRARY_TRY(take_arguments(handle, &call));
    bool conjugates = starts_with(call.function->operation, "gerc");
    return multiply(&call, call.operands[0],
                    matrix_transposed(call.operands[1], TRANSPOSED + conjugates),
                    (struct scalar){1});
}

static int submit(const struct blas_call *call, compute_function *compute,
                  struct elementwise work) {
    return call->is_empty && !call->result.name
               ? 0
               : library_submit(call->handle->stream, compute, &work, sizeof work, call->waits);
}

static int geam(const struct library_handle *handle) {
    struct blas_call call;
    LIBRARY_TRY(take_arguments(handle, &call));
    return submit(&call, compute_sum,
                  (struct elementwise){matrix_transposed(call.operands[0], call.p),
                                       matrix_transposed(call.operands[1], call.q),
                                       call.operands[2], call.alpha, call.beta});
}

static int axpy(const struct library_handle *handle) {
    struct blas_call call;
    LIBRARY_TRY(take_arguments(handle, &call));
    return submit(&call, compute_sum,
                  (struct elementwise){
                      call.operands[0], call.operands[1], call.operands[1], call.alpha, {1}});
}

static const struct {
    const char *name;
    compute_function *compute;
} ON_VECTORS[] = {{"scal", compute_scal}, {"copy", compute_copy}, {"swap", compute_swap},
                  {"dot", compute_dot},   {"nrm2", compute_nrm2}, {"asum", compute_asum},
                  {"amax", compute_amax}, {"amin", compute_amin}};

static bool is_kind(const struct blas_function *function, const char *name) {
    return !strncasecmp(function->operation, name, strlen(name));
}

static compute_function *vector_operation(const struct blas_function *function) {
    for (size_t i = 0; i < COUNT_OF(ON_VECTORS); i++)
        if (is_kind(function, ON_VECTORS[i].name))
            return ON_VECTORS[i].compute;
    return NULL;
}

static int on_vectors(const struct library_handle *handle) {
    struct blas_call call;
    LIBRARY_TRY(take_arguments(handle, &call));
    struct matrix x = call.operands[0], y = call.operands[1];
    x.is_conjugated = is_kind(call.function, "dotc");
    // A lone vector is empty unless its increment is positive.
    if (!y.name && x.row_step <= 0)
        x.rows = 0;
    if (y.name && x.type != y.type)
        return library_refuse("with vectors of different types");
    return submit(&call, vector_operation(call.function),
                  (struct elementwise){x, y, call.result, call.alpha});
}

// cuBLASXt's product is cuBLAS's, with 64-bit sizes and with matrices that may be the host's.
static struct blas_function *function_named(const char *symbol) {
    static const char *const PRODUCTS[][2] = {{MULTIPLE_GPUS "Sgemm", "cublasSgemm_v2_64"},
                                              {MULTIPLE_GPUS "Dgemm", "cublasDgemm_v2_64"},
                                              {MULTIPLE_GPUS "Cgemm", "cublasCgemm_v2_64"},
                                              {MULTIPLE_GPUS "Zgemm", "cublasZgemm_v2_64"}};
    for (size_t i = 0; i < COUNT_OF(PRODUCTS); i++)
        if (!strcmp(symbol, PRODUCTS[i][0]))
            return blas_function_named(PRODUCTS[i][1]);
    return blas_function_named(symbol);
}

const void *blas_family_of(const char *symbol) {
    struct blas_function *function = function_named(symbol);
    if (!function)
        return NULL;
    api_lock();
    *map_place_string(&functions, symbol) = function;
    api_unlock();
    return is_kind(function, "gemm") || is_kind(function, "gemv") ? gemm
           : is_kind(function, "ger")                             ? ger
           : is_kind(function, "geam")                            ? geam
           : is_kind(function, "axpy")                            ? axpy
           : vector_operation(function)                           ? on_vectors
                                                                  : NULL;
}
