// transform.h: one execution of a cuFFT plan.
#pragma once

#include "api/libraries/library.h"

enum { FFT_RANK = 3 }; // a plan of lower rank has leading lengths of 1

struct fft_side {
    uint64_t address;
    cudaDataType type;
    bool has_layout; // otherwise the elements are dense
    int64_t embedding[FFT_RANK], stride, distance;
};

struct transform {
    int64_t lengths[FFT_RANK], batch;
    struct fft_side input, output;
    int sign;
};

compute_function compute_transform;
// Transforms the whole batch in place, in dense rows of the whole length.
void transform_values(const struct transform *transform, number *values);
