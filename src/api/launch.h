// launch.h: validating and running launches, and what a kernel can be launched with.
#pragma once

#include "api/library.h"

struct launch_request {
    uint32_t grid[3], shape[3];
    size_t dynamic_shared_bytes;
    CUstream stream;
    bool is_cooperative;
    void **arguments;   // a pointer to each; or else
    const void *packed; // all of them, laid out as the kernel expects
    size_t packed_size;
};

status launch_function(struct function *function, struct launch_request request);
// Takes one launch attribute into account; the runtime and the driver number them alike.
status launch_apply_attribute(struct launch_request *request, const CUlaunchAttribute *attribute);

// These use the driver's numbering of attributes, which the runtime shares.
status function_get_attribute(struct function *function, int attribute, int *value);
status function_set_attribute(struct function *function, int attribute, int value);
status function_occupancy(struct function *function, int threads, size_t dynamic_shared_bytes,
                          int *blocks);
