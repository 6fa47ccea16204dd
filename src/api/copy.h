// copy.h: copies and fills, of one to three dimensions.
#pragma once

#include "api/call.h"

struct copy_side {
    uint64_t address;
    size_t pitch, slice_pitch; // in bytes, between rows and between slices
    bool must_be_device;
};

struct copy_shape {
    size_t width, height, depth; // the width is in bytes
};

// When work is done, as the host sees it.
struct copy_timing {
    CUstream stream;
    bool is_async;
};
#define BLOCKING ((struct copy_timing){NULL, false})
#define ASYNC(stream) ((struct copy_timing){stream, true})

status copy_run(struct copy_side to, struct copy_side from, struct copy_shape shape,
                struct copy_timing timing);
// Fills with a value of `value_size` bytes: 1, 2 or 4.
status copy_fill(struct copy_side to, uint32_t value, size_t value_size, struct copy_shape shape,
                 struct copy_timing timing);

static inline struct copy_side copy_flat(uint64_t address, bool must_be_device) {
    return (struct copy_side){address, SIZE_MAX, SIZE_MAX, must_be_device};
}

static inline struct copy_shape copy_line(size_t bytes) {
    return (struct copy_shape){bytes, 1, 1};
}
