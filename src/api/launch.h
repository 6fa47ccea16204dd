// launch.h: running a launch.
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
