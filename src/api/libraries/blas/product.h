// product.h: the product of matrices, which most of cuBLAS's and cuBLASLt's calls are forms of.
#pragma once

#include "api/libraries/library.h"

// D = activation(alpha * scale A * scale B * A * B + beta * scale C * C + bias) * scale D
struct product {
    struct matrix a, b, c, d, bias; // the last is used if it has a name
    struct scalar alpha, beta;
    struct matrix scales[4]; // of A to D; likewise
    struct matrix largest;   // gets D's greatest magnitude before its scale; likewise
    enum { NO_ACTIVATION, ACTIVATION_RELU, ACTIVATION_GELU } activation;
    int64_t batch;
    bool sums_fast; // 8-bit floats, with the few bits that tensor cores keep
};

int product_submit(CUstream stream, const struct product *product, bool waits);
// The type of alpha and beta, for a cublasComputeType_t.
cudaDataType product_scalar_type(int compute_type, cudaDataType result_type);
