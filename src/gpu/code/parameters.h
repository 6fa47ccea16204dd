// parameters.h: what a launch's arguments show, with or without the kernel's PTX. Any word that
// points into an object is taken for a pointer. Callers hold the engine's lock.
#pragma once

#include "check/finding_builder.h"
#include "cuda/launch.h"
#include "gpu/code/kernels.h"
#include "gpu/memory/objects.h"

// Where a launch was made, or captured.
struct launch_origin {
    const struct host_stack *stack;
    uint64_t region_time;
};

static inline bool may_be_pointer(uint64_t word) {
    return word >> 32 && !(word >> 57);
}

struct launch_summary summarise_request(const struct launch_request *request,
                                        struct launch_origin origin);

// Equal for launches with the same kernel, geometry and arguments, but for addresses, whose buffers
// have the same sizes and aliasing.
uint64_t launch_shape(const struct gpu_kernel *kernel, const struct launch_request *request,
                      uint64_t time);
// Equal only if the addresses are too.
uint64_t launch_fingerprint(const struct gpu_kernel *kernel, const struct launch_request *request);
// The first few distinct objects that the arguments point into. Returns how many.
size_t launch_objects(const struct gpu_kernel *kernel, const struct launch_request *request,
                      uint64_t time, struct live_object *objects, size_t most);
// For a launch that runs unchecked: warns of an argument that is a freed buffer.
void launch_check_freed(const struct gpu_kernel *kernel, const struct launch_request *request,
                        struct launch_origin origin);
