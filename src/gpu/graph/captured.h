// captured.h: where and when each of a graph's launches was captured. By the time that the graph is
// instantiated, the regions that a launch was given may have been freed and handed out again.
#pragma once

#include "gpu/code/parameters.h"

// Call once the launch has been captured. It takes the engine's lock.
void captured_note(const struct gpu_kernel *kernel, const struct launch_request *request,
                   const struct host_stack *stack);
// With the lock. A node that was not captured like this has an unknown time, and the stack given.
struct launch_origin captured_origin(CUgraphNode node, const struct gpu_kernel *kernel,
                                     const struct launch_request *request,
                                     const struct host_stack *otherwise);
