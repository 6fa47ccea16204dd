// handover.h: runs some launches on the CPU engine before the GPU gets them, for the checks that
// need to see every access in order: races, unwritten values and synchronisation. A launch
// in which gdb may stop runs there instead of on the GPU.
#pragma once

#include "gpu/budget/deep.h"
#include "gpu/code/launch.h"

enum handover_outcome {
    HANDOVER_TO_RUN,
    HANDOVER_WILL_HANG,
    HANDOVER_DONE, // so it must not run on the GPU
};

// Call without the engine's lock. It waits for the stream's earlier work, if it does anything.
enum handover_outcome hand_over(struct gpu_kernel *kernel, const struct launch_request *request,
                                struct launch_origin origin, struct deep_choice choice);

// For a launch that is due, but cannot be handed over. Callers hold the lock.
void hand_over_note_failure(struct gpu_kernel *kernel, const char *problem);

// The launch as the CPU engine takes it, and what must follow its run on the mirror, which this
// ends.
struct launch hand_over_describe(struct gpu_kernel *kernel, const struct launch_request *request,
                                 const struct host_stack *stack);
void hand_over_tidy(struct launch *launch);
