// image.h: gets the PTX out of what a program hands to CUDA: a fatbin, a cubin or PTX text.
#pragma once

#include "base/err.h"
#include "base/text.h"

// The image's size cannot be known when only its address is given; its own headers then bound it.
#define IMAGE_SIZE_UNKNOWN (SIZE_MAX / 2)

struct image_ptx {
    struct text text;
    unsigned architecture;         // of the PTX chosen, 80 for sm_80; 0 if it came as plain text
    unsigned machine_architecture; // of the newest machine code beside it; 0 if there is none
};

// Chooses the newest PTX up to `wanted`, or else the oldest. The caller owns ptx->text.
struct err *image_extract_ptx(const void *image, size_t size, unsigned wanted,
                              struct image_ptx *ptx);

// The architecture of the oldest PTX in a fatbin, without decompressing it; 0 if there is none.
unsigned image_oldest_architecture(const void *image);

// nvcc's host code refers to a fatbin through a wrapper. Any other image is returned as it is.
const void *image_unwrap(const void *image);
