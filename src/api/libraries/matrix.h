// matrix.h: the operands of library calls. Arithmetic is done in doubles, which hold every type of
// element exactly, and is rounded once as it is stored.
#pragma once

#include "api/hosted/operand.h"

#include <complex.h>
#include <library_types.h>

typedef double complex number;

unsigned element_size(cudaDataType type); // 0 for a type that has no arithmetic here
bool element_is_complex(cudaDataType type);
cudaDataType element_real_type(cudaDataType type);
number element_get(cudaDataType type, const void *element);
void element_set(cudaDataType type, void *element, number value);

// One running of a call. After a fault it must leave its operands' data alone.
struct turn {
    struct work work;
    uint64_t region_time;
    bool has_failed;
};

// Checks the operand, and tells the checkers. What is read must have been written.
uint8_t *turn_open(struct turn *turn, const struct operand *operand, unsigned use);

struct matrix {
    const char *name; // "the argument A"
    uint64_t address;
    cudaDataType type;
    int64_t rows, columns;
    int64_t row_step, column_step, batch_step; // in elements
    bool is_conjugated;
    bool is_indirect;    // the address is that of the batch's pointers
    bool may_be_on_host; // in ordinary memory
    uint8_t *data;       // once it is open
};

// A column. With a negative step, its first element is the last in memory.
struct matrix vector_at(const char *name, uint64_t address, cudaDataType type, int64_t count,
                        int64_t step);

enum transposition { AS_IT_IS, TRANSPOSED, CONJUGATE_TRANSPOSED };
struct matrix matrix_transposed(struct matrix matrix, enum transposition how);
// Opens one matrix of the batch.
struct matrix matrix_open(struct turn *turn, struct matrix matrix, int64_t index, unsigned use);

static inline uint8_t *matrix_element(const struct matrix *m, int64_t row, int64_t column) {
    return m->data + (row * m->row_step + column * m->column_step) * element_size(m->type);
}

static inline number matrix_get(const struct matrix *m, int64_t row, int64_t column) {
    number value = element_get(m->type, matrix_element(m, row, column));
    return m->is_conjugated ? conj(value) : value;
}

static inline void matrix_set(const struct matrix *m, int64_t row, int64_t column, number value) {
    element_set(m->type, matrix_element(m, row, column), value);
}

// Unlike C's product, this keeps a real infinity from making a NaN.
static inline number times(number a, number b) {
    return cimag(a) == 0 && cimag(b) == 0 ? creal(a) * creal(b) : a * b;
}

struct scalar {
    number value;
    struct matrix on_device; // if it has a name
};

number scalar_get(struct turn *turn, const struct scalar *scalar);
