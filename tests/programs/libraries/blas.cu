// Calls of cuBLAS whose operands just fit, or are one element too long. See cases/case.cuh.
#include "../cases/case.cuh"

#include <cstdint>

extern "C" {
int cublasSgemm_v2(...), cublasSgemm(...), cublasDgemv_v2_64(...), cublasGemmStridedBatchedEx(...);
int cublasSgeam(...), cublasIzamax_v2(...), cublasStrsm_v2(...), cublasLtMatmul(...);
}

// clang-format off
enum { PLAIN, TRANSPOSED, RIGHT = 1, HALF = 2, SHORT = !fixed };
static float one = 1, zero = 0;

namespace products {
bool run() {
    Buffer<float> a(9 * 2 + 5 - SHORT), b(6 * 3 + 5), c(3 * 4 - SHORT);
    Buffer<short> batch(100 + 16 - SHORT), single(16);
    void *A = a, *B = b, *C = c, *many = batch, *few = single;
    cublasSgemm_v2(0, TRANSPOSED, PLAIN, 3, 4, 5, &one, A, 9, B, 6, &zero, B, 3); // expect: out-of-bounds
    cublasSgemm_v2(0, PLAIN, PLAIN, 3, 4, 0, &one, C, 99, C, 99, &zero, C, 3); // expect: out-of-bounds
    cublasSgemm_v2(0, PLAIN, PLAIN, 0, 400, 400, &one, C, 999, C, 999, &zero, C, 999);
    cublasSgemm('n', 'n', 3, 400, 400, 1, &one, C, 999, C, 999, &zero, C, 999);
    cublasGemmStridedBatchedEx(0, PLAIN, PLAIN, 4, 4, 4, &one, few, HALF, 4, 0L, few, HALF, 4, 0L, &zero, many, HALF, 4, 50L, 3); // expect: out-of-bounds
    uint64_t square[9] = {HALF, 0, 4, 4, 4, 1}, by_rows[9] = {HALF, 1, 2, 16, 100, 1};
    cublasLtMatmul(0, 0, &one, few, square, few, square, &zero, few, by_rows, many, by_rows); // expect: out-of-bounds
    return true;
}
} // namespace products
CASE(products)

namespace others {
bool run() {
    Buffer<double> a(12), x(7 - SHORT), y(4);
    void *A = a, *X = x, *Y = y;
    cublasDgemv_v2_64(0, TRANSPOSED, 3L, 4L, &one, A, 3L, X, -3L, &one, Y, 1L); // expect: out-of-bounds
    cublasIzamax_v2(0, 2 + SHORT, Y, 1, &one); // expect: out-of-bounds
    cublasIzamax_v2(0, 99, Y, -1, &one);
    cublasSgeam(0, PLAIN, PLAIN, 4, 6, &one, A, 4, fixed ? &zero : &one, Y, 4, A, 4); // expect: out-of-bounds
    cublasStrsm_v2(0, fixed ? RIGHT : 0, 0, PLAIN, 0, 4, 2, &one, Y, 4, A, 4); // expect: out-of-bounds
    return true;
}
} // namespace others
CASE(others)
