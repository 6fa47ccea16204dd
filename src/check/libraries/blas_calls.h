// blas_calls.h: where cuBLAS's functions have their matrices and vectors, and how large those are.
#pragma once

#include "check/libraries/libraries.h"

#include <library_types.h>

enum { MAX_BLAS_OPERANDS = 3 };

// By columns. A vector is one row, whose leading dimension is its increment.
struct blas_operand {
    char name;
    uint64_t address, element_size;
    uint64_t rows, columns, leading;
    uint64_t batch, stride;
    bool is_vector, may_be_unused;
    cudaDataType type;
    int64_t increment; // with its sign
};

struct blas_function {
    const struct family *family;
    const char *operation;          // the symbol, from after its precision
    cudaDataType elements, scalars; // unless arguments give their types
    bool has_wide_integers;
    bool is_indirect; // its operands are arrays of pointers
};

struct blas_function *blas_function_named(const char *symbol); // NULL if it is not described
// Gives the argument with this letter, which blas_calls.c explains, if the function has it.
bool blas_argument(const struct blas_function *function, struct watched_arguments arguments,
                   char letter, int64_t *value);
// Returns how many the call will use.
size_t blas_operands(const struct blas_function *function, struct watched_arguments arguments,
                     struct blas_operand operands[MAX_BLAS_OPERANDS]);
// From its first byte to its last. 0 if it has none, or if cuBLAS will reject the call.
uint64_t blas_operand_extent(const struct blas_operand *operand);
unsigned blas_type_size(unsigned data_type); // 0 if it is not known
