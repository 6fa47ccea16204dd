// triangular.h: what a preconditioner needs of cuSPARSE: incomplete LU factors, and solving with a
// triangle. Each takes the arguments of its namesake.
#pragma once

#include "api/libraries/library.h"

// cusparseSpSV_solve
int triangle_solve(const struct library_handle *handle, int operation, const void *alpha,
                   const void *matrix, const void *x, const void *y, cudaDataType type);
// cusparse?csrilu02
int incomplete_factor(const struct library_handle *handle, int rows, int count,
                      const void *description, uint64_t values, uint64_t offsets, uint64_t columns);
