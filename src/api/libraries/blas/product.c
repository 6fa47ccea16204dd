#include "api/libraries/blas/product.h"

#include "api/hosted/narrow.h"
#include "api/libraries/blas/openblas/multiply.h"

#include <dlfcn.h>
#include <math.h>

static __typeof__(warpcheck_multiply) *multiply;

// OpenBLAS is large, so only a program that multiplies matrices gets it.
static int load_arithmetic(void) {
    Dl_info self;
    struct text path = {0};
    if (multiply || !dladdr((const void *)load_arithmetic, &self))
        return 0;
    text_printf(&path, "%.*s" MULTIPLY_MODULE,
                (int)(path_basename(self.dli_fname) - self.dli_fname), self.dli_fname);
    void *module = dlopen(path.bytes, RTLD_NOW | RTLD_LOCAL);
    text_deinit(&path);
    multiply = module ? dlsym(module, "warpcheck_multiply") : NULL;
    return multiply ? 0 : library_refuse("without OpenBLAS (%s)", dlerror());
}

static double *pack(const struct matrix *matrix, bool is_complex) {
    double *packed =
               xmalloc((size_t)(matrix->rows * matrix->columns) * sizeof(double) << is_complex),
           *next = packed;
    for (int64_t column = 0; column < matrix->columns; column++) {
        for (int64_t row = 0; row < matrix->rows; row++) {
            number value = matrix_get(matrix, row, column);
            *next++ = creal(value);
            if (is_complex)
                *next++ = cimag(value);
        }
    }
    return packed;
}

static float *narrowed(const double *values, int64_t count) {
    float *narrow = NEW_ARRAY(float, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        narrow[i] = (float)values[i];
    return narrow;
}

// Of its normal numbers; 0 unless tensor cores sum the type in one pass.
static int least_exponent(cudaDataType type, bool sums_fast) {
    switch (type) {
    case CUDA_R_16F: return -14;
    case CUDA_R_16BF: return -126;
    case CUDA_R_8F_E4M3: return sums_fast ? -6 : 0;
    case CUDA_R_8F_E5M2: return sums_fast ? -14 : 0;
    default: return 0;
    }
}

// Read by rows, the packed matrices are the transposes, so they swap places.
static bool multiply_narrow(const struct product *product, const double *left, const double *right,
                            double *sums) {
    const struct matrix *a = &product->a, *b = &product->b;
    int a_exponent = least_exponent(a->type, product->sums_fast),
        b_exponent = least_exponent(b->type, product->sums_fast);
    if (!a_exponent || !b_exponent)
        return false;
    float *first = narrowed(right, b->rows * b->columns),
          *second = narrowed(left, a->rows * a->columns),
          *results = NEW_ARRAY(float, (size_t)(a->rows * b->columns));
    bool is_done = warpcheck_multiply_narrow(
        &(struct narrow_product){first, second, results, b->columns, a->rows, a->columns,
                                 b_exponent, a_exponent, element_size(a->type) == 1});
    for (int64_t i = 0; is_done && i < a->rows * b->columns; i++)
        sums[i] = results[i];
    free(first);
    free(second);
    free(results);
    return is_done;
}

static double *multiplied(const struct product *product, const struct matrix *a,
                          const struct matrix *b, bool is_complex) {
    double *left = pack(a, is_complex), *right = pack(b, is_complex),
           *sums = NEW_ARRAY(double, (size_t)(a->rows * b->columns) << is_complex);
    if (is_complex || !multiply_narrow(product, left, right, sums))
        multiply(is_complex, (int)a->rows, (int)b->columns, (int)a->columns, left, right, sums);
    free(left);
    free(right);
    return sums;
}

static number activated(const struct product *product, number value) {
    double x = creal(value);
    switch (product->activation) {
    case ACTIVATION_RELU: return x < 0 ? 0 : x;
    case ACTIVATION_GELU: return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    default: return value;
    }
}

static number scale_of(struct turn *turn, const struct product *product, size_t index) {
    return scalar_get(turn, &(struct scalar){1, product->scales[index]});
}

// Returns the greatest magnitude. An operand whose factor is zero is not read.
static double compute_one(struct turn *turn, const struct product *product, int64_t index) {
    number alpha = scalar_get(turn, &product->alpha) * scale_of(turn, product, 0) *
                   scale_of(turn, product, 1),
           beta = scalar_get(turn, &product->beta), scale = scale_of(turn, product, 3);
    bool has_sums = alpha != 0 && product->a.columns,
         is_complex = element_is_complex(product->d.type);
    struct matrix a = {0}, b = {0}, c = {0}, bias = {0};
    if (has_sums) {
        a = matrix_open(turn, product->a, index, OPERAND_READ);
        b = matrix_open(turn, product->b, index, OPERAND_READ);
    }
    if (beta != 0) {
        beta *= scale_of(turn, product, 2);
        c = matrix_open(turn, product->c, index, OPERAND_READ);
    }
    if (product->bias.name)
        bias = matrix_open(turn, product->bias, index, OPERAND_READ);
    struct matrix d = matrix_open(turn, product->d, index, OPERAND_WRITTEN);
    if (turn->has_failed)
        return 0;
    double *sums = has_sums ? multiplied(product, &a, &b, is_complex) : NULL, largest = 0;
    for (int64_t column = 0, at = 0; column < d.columns; column++) {
        for (int64_t row = 0; row < d.rows; row++, at++) {
            number value = !sums ? 0 : times(alpha, is_complex ? ((number *)sums)[at] : sums[at]);
            value += c.data ? times(beta, matrix_get(&c, row, column)) : 0;
            value = activated(product, value + (bias.data ? matrix_get(&bias, row, 0) : 0));
            largest = fmax(largest, fabs(creal(value)));
            matrix_set(&d, row, column, times(scale, value));
        }
    }
    free(sums);
    return largest;
}

static void compute(struct turn *turn, const void *parameters) {
    const struct product *product = parameters;
    double largest = 0;
    for (int64_t index = 0; index < product->batch; index++)
        largest = fmax(largest, compute_one(turn, product, index));
    if (product->largest.name) {
        struct matrix out = matrix_open(turn, product->largest, 0, OPERAND_WRITTEN);
        if (!turn->has_failed)
            matrix_set(&out, 0, 0, largest);
    }
}

int product_submit(CUstream stream, const struct product *product, bool waits) {
    const struct matrix *all[] = {&product->a, &product->b, &product->c, &product->d,
                                  &product->bias};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (!element_size(all[i]->type))
            return library_refuse("with data type %d", all[i]->type);
        if (MAX(all[i]->rows, all[i]->columns) > INT32_MAX)
            return library_refuse("with more than 2^31 rows or columns");
    }
    if (!product->d.rows || !product->d.columns)
        return 0;
    return load_arithmetic() ?: library_submit(stream, compute, product, sizeof *product, waits);
}

cudaDataType product_scalar_type(int compute_type, cudaDataType result_type) {
    enum { HALF = 64, DOUBLE = 70, INTEGER = 72, EMULATED_DOUBLE = 79 };
    bool is_complex = element_is_complex(result_type);
    // Old programs give a data type. Each of the others is followed by its pedantic form.
    if (compute_type < HALF)
        return (cudaDataType)compute_type;
    if ((compute_type & ~1) == DOUBLE || compute_type == EMULATED_DOUBLE)
        return is_complex ? CUDA_C_64F : CUDA_R_64F;
    if ((compute_type & ~1) == HALF)
        return CUDA_R_16F;
    return (compute_type & ~1) == INTEGER ? CUDA_R_32I : is_complex ? CUDA_C_32F : CUDA_R_32F;
}
