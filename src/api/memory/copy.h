// copy.h: copies and fills, of one to three dimensions.
#pragma once

#include "api/stream/task.h"
#include "cuda/copy.h"

// When work is done, as the host sees it.
struct copy_timing {
    CUstream stream;
    bool is_async;
    // When a source in host memory is read. Usually only one that is pinned waits for its turn.
    enum { SOURCE_AS_USUAL, SOURCE_AT_ONCE, SOURCE_IN_TURN } source;
};
#define BLOCKING ((struct copy_timing){NULL, false})
#define ASYNC(stream) ((struct copy_timing){stream, true})

status copy_run(struct copy_side to, struct copy_side from, struct copy_shape shape,
                struct copy_timing timing);
// Fills with a value of `value_size` bytes: 1, 2 or 4.
status copy_fill(struct copy_side to, uint32_t value, size_t value_size, struct copy_shape shape,
                 struct copy_timing timing);

// The same as commands, for graphs. A fill has no `from`, and a copy no `value_size`.
struct copy {
    struct copy_side to, from;
    struct copy_shape shape;
    uint32_t value, value_size;
    bool is_from_device; // a kernel asked for it
    // The parameters that the program gave, for when it asks for them back.
    enum { GIVEN_NOTHING, GIVEN_RUNTIME, GIVEN_DRIVER } given;
    union {
        struct cudaMemcpy3DParms runtime;
        CUDA_MEMCPY3D driver;
    };
};
status copy_command(const struct copy *copy, struct command **command);
const struct copy *copy_of(const struct command *command);
status copy_submit(const struct copy *copy, struct copy_timing timing);

static inline struct cudaPitchedPtr copy_side_as_block(struct copy_side side,
                                                       struct copy_shape shape) {
    bool is_flat = side.pitch == SIZE_MAX;
    return (struct cudaPitchedPtr){
        (void *)side.address, is_flat ? shape.width : side.pitch, shape.width,
        is_flat || !side.slice_pitch ? shape.height : side.slice_pitch / side.pitch};
}
