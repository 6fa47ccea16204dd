// launch.h: running a launch.
#pragma once

#include "api/kernel/library.h"
#include "api/stream/task.h"
#include "cuda/launch.h"

status launch_function(struct function *function, struct launch_request request);
// Refuses the attributes that the CPU engine does not support.
status launch_admit(const struct launch_request *request);

struct launch_command {
    struct command base;
    struct function *function;
    struct kernel *kernel;
    struct launch_request request; // with its own copy of the arguments, in both forms
    uint64_t resident_limit, region_time;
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
