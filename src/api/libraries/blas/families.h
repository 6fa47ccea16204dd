// families.h: cuBLAS's arithmetic, in every precision, by the table in
// check/libraries/blas_calls.c.
#pragma once

// The stand-in for the function with this symbol, or NULL.
const void *blas_family_of(const char *symbol);
