// launch.h: running a launch.
#pragma once

#include "api/kernel/library.h"
#include "api/stream/task.h"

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
// Takes the arguments from the driver's list of extra options, which may be NULL.
void launch_apply_extra(struct launch_request *request, void **extra);
// Takes one launch attribute into account; the runtime and the driver number them alike.
status launch_apply_attribute(struct launch_request *request, const CUlaunchAttribute *attribute);

struct launch_command {
    struct command base;
    struct function *function;
    struct kernel *kernel;
    struct launch_request request; // with its own copy of the arguments, in both forms
    uint64_t resident_limit;
    // Of a launch from device code.
    const struct site *parent_site;
    struct clock *inherited;
};

status launch_command(struct function *function, struct launch_request request,
                      struct command **command);
// The same for a function that is loaded, and a request that is within its limits.
struct launch_command *launch_command_create(struct function *function,
                                             struct launch_request request);

static inline const struct launch_command *launch_of(const struct command *command) {
    return (const struct launch_command *)command;
}
