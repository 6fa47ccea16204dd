// handover.h: runs some launches on the CPU engine before the GPU gets them, for the checks that
// need to see every access in order: races, unwritten values and synchronisation. A launch
// in which gdb may stop runs there instead of on the GPU.
#pragma once

#include "gpu/launch.h"

// Call without the engine's lock. It waits for the stream's earlier work, if it does anything.
// Returns true if the launch is done with, and must not run on the GPU.
bool hand_over(struct gpu_kernel *kernel, const struct request *request,
               const struct arguments *arguments, const struct host_stack *stack, bool is_admitted);

// policy.c: how much of the kernel's next launch --deep asks for. Callers hold the lock.
enum depth { DEPTH_NONE, DEPTH_SAMPLE, DEPTH_WHOLE, DEPTH_DEBUGGED };
enum depth depth_of_next_launch(struct gpu_kernel *kernel);
