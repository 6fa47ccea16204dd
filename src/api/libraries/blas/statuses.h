// statuses.h: the statuses of a `struct library`, which cuBLAS and cuBLASLt have in common.
#pragma once

#define BLAS_STATUSES                                                           \
    .not_supported = 15, .failed = 13, .invalid_value = 7, .invalid_handle = 1, \
    .invalid_value_name = "CUBLAS_STATUS_INVALID_VALUE",                        \
    .invalid_handle_name = "CUBLAS_STATUS_NOT_INITIALIZED"
