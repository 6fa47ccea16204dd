#include "api/libraries/blas/openblas/multiply.h"

#include <cblas.h>

void warpcheck_multiply(bool is_complex, int m, int n, int k, const double *a, const double *b,
                        double *c) {
    static const double ONE[2] = {1}, ZERO[2] = {0};
    if (is_complex)
        cblas_zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, ONE, a, m, b, k, ZERO, c,
                    m);
    else
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, m, b, k, 0, c, m);
}
