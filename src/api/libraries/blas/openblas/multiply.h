// multiply.h: OpenBLAS, in a module of its own that the engine opens privately.
#pragma once

#include <stdbool.h>

#define MULTIPLY_MODULE "libwarpcheck-multiply.so"

// C = A B, for dense matrices that are stored by columns. A complex element is two doubles.
__attribute__((visibility("default"))) void warpcheck_multiply(bool is_complex, int m, int n, int k,
                                                               const double *a, const double *b,
                                                               double *c);
