// handover.h: runs some launches on the CPU engine before the GPU gets them, for the checks that
// need to see every access in order: races, unwritten values and synchronisation. A launch
// in which gdb may stop runs there instead of on the GPU.
#pragma once

#include "gpu/code/launch.h"

// Call without the engine's lock. It waits for the stream's earlier work, if it does anything.
// Returns true if the launch is done with, and must not run on the GPU.
bool hand_over(struct gpu_kernel *kernel, const struct launch_request *request,
               const struct host_stack *stack, bool is_admitted);
// For a launch that is due, but cannot be handed over. Callers hold the lock, here and below.
void hand_over_note_failure(struct gpu_kernel *kernel, const char *problem);

// policy.c: whether --deep or gdb asks for the kernel's next launch, and whether for any to come.
bool hand_over_is_due(struct gpu_kernel *kernel, bool is_admitted);
bool hand_over_may_be_due(struct gpu_kernel *kernel, bool is_admitted);
// How much of the launch that is now being made.
enum depth { DEPTH_NONE, DEPTH_SAMPLE, DEPTH_WHOLE, DEPTH_DEBUGGED };
enum depth hand_over_take_depth(struct gpu_kernel *kernel, bool is_admitted);

#define DEEP_CHECKS (CHECK_BIT(UNINIT) | CHECK_BIT(RACE) | CHECK_BIT(SYNC) | CHECK_BIT(NAN))
