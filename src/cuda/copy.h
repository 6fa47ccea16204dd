// copy.h: the bytes that a copy or fill of one to three dimensions touches.
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

struct copy_side {
    uint64_t address;
    size_t pitch, slice_pitch; // in bytes, between rows and between slices
    bool must_be_device;
};

// A size, or a place. The width is in bytes.
struct copy_shape {
    size_t width, height, depth;
};

static inline struct copy_side copy_flat(uint64_t address, bool must_be_device) {
    return (struct copy_side){address, SIZE_MAX, SIZE_MAX, must_be_device};
}

static inline struct copy_shape copy_line(size_t bytes) {
    return (struct copy_shape){bytes, 1, 1};
}

static inline bool copy_is_empty(struct copy_shape shape) {
    return !shape.width || !shape.height || !shape.depth;
}

// Rows are counted across slices.
static inline uint64_t copy_row_address(struct copy_side side, struct copy_shape shape,
                                        size_t row) {
    return side.address + row % shape.height * side.pitch + row / shape.height * side.slice_pitch;
}

struct copy_side copy_pitched(uint64_t base, size_t pitch, size_t rows, struct copy_shape start,
                              bool must_be_device);

// From the first byte to the last; UINT64_MAX if that overflows.
uint64_t copy_extent(struct copy_side side, struct copy_shape shape);

// One end of a copy, as the driver's structures give it.
struct copy_end {
    CUmemorytype type;
    CUarray array;
    struct copy_shape start;
    struct copy_side side; // unless it is an array
};
struct copy_end copy_source(const CUDA_MEMCPY3D *copy);
struct copy_end copy_destination(const CUDA_MEMCPY3D *copy);

CUDA_MEMCPY3D copy_in_3d(const CUDA_MEMCPY2D *copy);
