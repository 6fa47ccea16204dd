// spread.h: cuFFT's complex data that is spread over several devices, behind a cudaLibXtDesc.
//
// Each device has a stretch of the elements, always in their natural order. Every function returns
// cuFFT's status, once all the devices are idle.
#pragma once

#include "api/libraries/fft/transform.h"

enum { MAX_SPREAD_DEVICES = 64 };

struct device_list {
    int count, ordinals[MAX_SPREAD_DEVICES];
};

struct spread;

int spread_create(const struct device_list *devices, const struct transform *transform, int format,
                  struct spread **spread);
int spread_destroy(struct spread *spread);
// `direction` is a cufftXtCopyType, which says which of the two are spread.
int spread_copy(void *to, void *from, int direction);
int spread_transform(const struct transform *transform, struct spread *input,
                     struct spread *output);
