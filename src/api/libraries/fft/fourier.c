#include "api/libraries/fft/fourier.h"

#include <math.h>

// Bluestein's algorithm makes any other length a convolution, whose length is a power of two.
struct fourier {
    size_t length, size;
    number *roots, *work;
    number *chirp, *filter; // NULL if the length is a power of two
};

// Without C's care for infinities, which is slow.
static inline number product(number a, number b) {
    return __builtin_complex(creal(a) * creal(b) - cimag(a) * cimag(b),
                             creal(a) * cimag(b) + cimag(a) * creal(b));
}

static void butterflies(const struct fourier *f, number *x) {
    for (size_t i = 1, reversed = 0; i < f->size; i++) {
        for (size_t bit = f->size / 2; !((reversed ^= bit) & bit);)
            bit /= 2;
        if (i < reversed) {
            number kept = x[i];
            x[i] = x[reversed];
            x[reversed] = kept;
        }
    }
    for (size_t half = 1, step = f->size / 2; half < f->size; half *= 2, step /= 2) {
        for (size_t start = 0; start < f->size; start += 2 * half) {
            for (size_t k = 0; k < half; k++) {
                number odd = product(f->roots[k * step], x[start + half + k]);
                x[start + half + k] = x[start + k] - odd;
                x[start + k] += odd;
            }
        }
    }
}

struct fourier *fourier_create(size_t length, int sign) {
    struct fourier *f = NEW(struct fourier);
    bool is_power = !(length & (length - 1));
    for (f->length = length, f->size = 1; f->size < (is_power ? length : 2 * length);)
        f->size *= 2;
    f->roots = NEW_ARRAY(number, f->size);
    f->work = NEW_ARRAY(number, f->size);
    for (size_t k = 0; k < f->size / 2; k++)
        f->roots[k] = cexp(I * (sign * 2 * M_PI * (double)k / (double)f->size));
    if (is_power)
        return f;
    f->chirp = NEW_ARRAY(number, length);
    f->filter = NEW_ARRAY(number, f->size);
    for (size_t k = 0; k < length; k++) {
        f->chirp[k] = cexp(I * (sign * M_PI * (double)(k * k % (2 * length)) / (double)length));
        f->filter[k] = f->filter[(f->size - k) % f->size] = conj(f->chirp[k]) / (double)f->size;
    }
    butterflies(f, f->filter);
    return f;
}

void fourier_run(const struct fourier *f, number *values, size_t step) {
    number *x = f->work;
    for (size_t k = 0; k < f->size; k++)
        x[k] = k >= f->length ? 0
               : f->chirp     ? product(values[k * step], f->chirp[k])
                              : values[k * step];
    butterflies(f, x);
    if (f->chirp) {
        for (size_t k = 0; k < f->size; k++)
            x[k] = conj(product(x[k], f->filter[k]));
        butterflies(f, x);
    }
    for (size_t k = 0; k < f->length; k++)
        values[k * step] = f->chirp ? product(conj(x[k]), f->chirp[k]) : x[k];
}

void fourier_destroy(struct fourier *f) {
    free(f->roots);
    free(f->work);
    free(f->chirp);
    free(f->filter);
    free(f);
}
