// factor.h: cublas?getrfBatched, the LU factors of small matrices.
#pragma once

#include "api/libraries/library.h"

int factor_batch(const struct library_handle *handle, int n, uint64_t matrices, int leading,
                 uint64_t pivots, uint64_t statuses, int batch);
