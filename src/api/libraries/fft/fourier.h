// fourier.h: the discrete Fourier transform, of any length.
//
// It is written out here because FFTW's licence would bind the whole program, and distributions
// package KISS FFT in single precision only.
#pragma once

#include "api/libraries/matrix.h"

// The sign is that of the exponent: -1 is forward. Neither direction is scaled.
struct fourier *fourier_create(size_t length, int sign);
void fourier_run(const struct fourier *fourier, number *values, size_t step);
void fourier_destroy(struct fourier *fourier);
