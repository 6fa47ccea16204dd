// cuBLASLt's product. Its descriptors are the real library's.
#include "api/libraries/blas/product.h"
#include "api/libraries/blas/statuses.h"

// Attributes, by their numbers.
enum { TYPE, ORDER, ROWS, COLUMNS, LEADING, BATCH, STRIDE, PLANE_OFFSET, BATCH_MODE };
enum {
    SCALE_TYPE = 1,
    POINTER_MODE,
    TRANSPOSE_A,
    TRANSPOSE_B,
    EPILOGUE = 7,
    BIAS,
    BIAS_STRIDE = 10
};
enum { A_SCALE = 17, LARGEST_D = 21, FAST_SUMS = 25, BIAS_TYPE = 26, A_SCALE_MODE = 31 };
enum { BY_COLUMNS, BY_ROWS };
enum { EPILOGUE_NONE = 1, EPILOGUE_RELU = 2, EPILOGUE_BIAS = 4, EPILOGUE_GELU = 32 };

struct heuristic {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int status;
    float waves;
    int reserved[4];
};

// Zero if the library does not know the attribute.
static int64_t attribute(const char *query, const void *descriptor, intptr_t number, size_t size) {
    int64_t value = 0;
    size_t written = 0;
    LIBRARY_ASK(query, descriptor, (void *)number, &value, (void *)size, &written);
    return size == sizeof(int32_t) ? (int32_t)value : value;
}
#define OF_LAYOUT(number, type) \
    attribute("cublasLtMatrixLayoutGetAttribute", layout, number, sizeof(type))
#define OF_PRODUCT(number, type) \
    attribute("cublasLtMatmulDescGetAttribute", description, number, sizeof(type))

static int take_matrix(const char *name, uint64_t address, const void *layout,
                       struct matrix *matrix) {
    if (!layout)
        return library_fail("%s has no layout", name);
    int64_t order = OF_LAYOUT(ORDER, int32_t), leading = OF_LAYOUT(LEADING, int64_t);
    if (order > BY_ROWS || OF_LAYOUT(PLANE_OFFSET, int64_t))
        return library_refuse("with a tiled or planar layout");
    *matrix = (struct matrix){name,
                              address,
                              (cudaDataType)OF_LAYOUT(TYPE, int32_t),
                              OF_LAYOUT(ROWS, int64_t),
                              OF_LAYOUT(COLUMNS, int64_t),
                              order == BY_ROWS ? leading : 1,
                              order == BY_ROWS ? 1 : leading,
                              OF_LAYOUT(STRIDE, int64_t),
                              .is_indirect = OF_LAYOUT(BATCH_MODE, int32_t)};
    return leading < (order == BY_ROWS ? matrix->columns : matrix->rows)
               ? library_fail("the leading dimension of %s is too small", name)
               : 0;
}

static struct matrix optional_float(const char *name, int64_t address) {
    return vector_at(address ? name : NULL, (uint64_t)address, CUDA_R_32F, 1, 1);
}

static int take_epilogue(const void *description, struct product *product) {
    static const char *const SCALES[] = {"A's scale", "B's scale", "C's scale", "D's scale"};
    for (int i = 0; i < 4; i++) {
        if (OF_PRODUCT(A_SCALE_MODE + i, int32_t))
            return library_refuse("with scales for rows or blocks");
        product->scales[i] = optional_float(SCALES[i], OF_PRODUCT(A_SCALE + i, void *));
    }
    product->largest = optional_float("D's maximum", OF_PRODUCT(LARGEST_D, void *));
    int64_t epilogue = OF_PRODUCT(EPILOGUE, int32_t), bias_type = OF_PRODUCT(BIAS_TYPE, int32_t);
    if (epilogue & ~(EPILOGUE_NONE | EPILOGUE_RELU | EPILOGUE_BIAS | EPILOGUE_GELU))
        return library_refuse("with epilogue %d", (int)epilogue);
    product->activation = epilogue & EPILOGUE_RELU   ? ACTIVATION_RELU
                          : epilogue & EPILOGUE_GELU ? ACTIVATION_GELU
                                                     : NO_ACTIVATION;
    if (!(epilogue & EPILOGUE_BIAS))
        return 0;
    cudaDataType d = product->d.type;
    if (bias_type < 0 || !element_size((cudaDataType)bias_type))
        bias_type = d == CUDA_R_8I                                         ? CUDA_R_32F
                    : element_size(product->a.type) > 1 || d == CUDA_R_16F ? d
                    : product->c.type == CUDA_R_16F                        ? CUDA_R_16F
                                                                           : CUDA_R_16BF;
    product->bias = vector_at("the bias", (uint64_t)OF_PRODUCT(BIAS, void *),
                              (cudaDataType)bias_type, product->d.rows, 1);
    product->bias.batch_step = OF_PRODUCT(BIAS_STRIDE, int64_t);
    return 0;
}

static int take_factors(const void *description, const void *alpha, const void *beta,
                        struct product *product) {
    struct library_handle mode = {.has_device_scalars = (int)OF_PRODUCT(POINTER_MODE, int32_t)};
    cudaDataType type = (cudaDataType)OF_PRODUCT(SCALE_TYPE, int32_t);
    if (mode.has_device_scalars > 1)
        return library_refuse("with vectors of factors");
    return handle_scalar(&mode, "alpha", alpha, type, &product->alpha)
               ?: handle_scalar(&mode, "beta", beta, type, &product->beta);
}

static int matmul(const struct library_handle *handle, const void *description, const void *alpha,
                  uint64_t a, const void *a_layout, uint64_t b, const void *b_layout,
                  const void *beta, uint64_t c, const void *c_layout, uint64_t d,
                  const void *layout, UNUSED const void *algorithm, UNUSED void *workspace,
                  UNUSED size_t bytes, CUstream stream) {
    struct product p = {0};
    LIBRARY_TRY(handle_check(handle));
    if (!description)
        return library_fail("the descriptor is a null pointer");
    LIBRARY_TRY(take_matrix("the argument A", a, a_layout, &p.a));
    LIBRARY_TRY(take_matrix("the argument B", b, b_layout, &p.b));
    LIBRARY_TRY(take_matrix("the argument C", c, c_layout ?: layout, &p.c));
    LIBRARY_TRY(take_matrix("the argument D", d, layout, &p.d));
    p.a = matrix_transposed(p.a, (enum transposition)OF_PRODUCT(TRANSPOSE_A, int32_t));
    p.b = matrix_transposed(p.b, (enum transposition)OF_PRODUCT(TRANSPOSE_B, int32_t));
    p.sums_fast = OF_PRODUCT(FAST_SUMS, int8_t);
    p.batch = OF_LAYOUT(BATCH, int32_t);
    if (p.a.columns != p.b.rows || p.a.rows != p.d.rows || p.b.columns != p.d.columns ||
        p.c.rows != p.d.rows || p.c.columns != p.d.columns)
        return library_fail("the shapes of the matrices do not fit together");
    LIBRARY_TRY(take_factors(description, alpha, beta, &p));
    return take_epilogue(description, &p) ?: product_submit(stream, &p, false);
}

// There is one algorithm, and it needs no workspace.
static int choose_algorithm(const struct library_handle *handle, UNUSED const void *description,
                            UNUSED const void *a, UNUSED const void *b, UNUSED const void *c,
                            UNUSED const void *d, UNUSED const void *preference, int wanted,
                            struct heuristic *results, int *count) {
    LIBRARY_TRY(handle_check(handle));
    if (wanted < 1)
        return library_fail("no algorithms were asked for");
    return LIBRARY_ANSWER(results, (struct heuristic){.waves = 1}) ?: LIBRARY_ANSWER(count, 1);
}

static const struct stand_in STAND_INS[] = {
    {"Create", library_handle_create},
    {"Destroy", library_handle_destroy},
    {"Matmul", matmul},
    {"MatmulAlgoGetHeuristic", choose_algorithm},
    {0},
};

static const char *const HOST_ONLY[] = {"MatmulDesc",    "MatrixLayout",    "MatmulPreference",
                                        "TransformDesc", "HeuristicsCache", NULL};

const struct library BLAS_LT_LIBRARY = {"cublasLt", BLAS_STATUSES, STAND_INS, NULL, HOST_ONLY};
