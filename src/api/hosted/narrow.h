// narrow.h: products of matrices of narrow floats, summed as tensor cores sum them.
//
// Tests compare a kernel with cuBLAS so tightly that they pass only because both use those cores,
// in the same order. cpu/vector/matrix.c describes the rounding. Calls may run concurrently.
#pragma once

#include "api/call.h"

// The matrices are dense and stored by rows, and hold values of a 16-bit or 8-bit type.
struct narrow_product {
    const float *a, *b;
    float *sums;
    int64_t rows, columns, depth;
    int64_t a_exponent, b_exponent; // the least of each type's normal numbers
    int64_t has_8_bits;             // then they are summed as by wgmma
};

// Declines a product that would take long, or whose values are extreme or not finite.
EXPORT bool warpcheck_multiply_narrow(const struct narrow_product *product);
