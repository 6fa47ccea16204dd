// sparse.h: cuSPARSE's matrices, as the real library's descriptors give them.
#pragma once

#include "api/libraries/library.h"

// Stored by rows, by columns, or as coordinates. A compressed axis has offsets for its indices.
struct sparse {
    int64_t rows, columns, count, base;
    struct matrix row_indices, column_indices, values;
    enum { COORDINATES, ROWS_COMPRESSED, COLUMNS_COMPRESSED } format;
};

struct entry {
    int64_t row, column; // from 0
    number value;
};

int sparse_describe(const void *descriptor, struct sparse *sparse);
int dense_vector_describe(const char *name, const void *descriptor, struct matrix *vector);
int dense_matrix_describe(const char *name, const void *descriptor, struct matrix *matrix);
struct sparse sparse_transposed(struct sparse sparse, enum transposition how);

// All of its entries, in the order of their values. NULL after a fault, such as an index that lies
// outside the matrix. The caller frees them.
struct entry *sparse_read(struct turn *turn, const struct sparse *sparse);
