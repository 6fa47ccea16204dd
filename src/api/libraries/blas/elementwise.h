// elementwise.h: cuBLAS's calls that are no product: those on vectors, and the sum of matrices.
#pragma once

#include "api/libraries/library.h"

struct elementwise {
    struct matrix x, y, result;
    struct scalar alpha, beta;
};

compute_function compute_sum;  // result = alpha x + beta y; what has a factor of zero is not read
compute_function compute_scal; // x = alpha x
compute_function compute_copy, compute_swap;
// These reduce x, or for the first x and y, to the result.
compute_function compute_dot, compute_nrm2, compute_asum, compute_amax, compute_amin;
