// handover.h: runs a launch on the CPU engine, for the checks that need to see every access in
// order: races, unwritten values and synchronisation. That is before the GPU gets it, or after the
// filter has suspected it. A launch in which gdb may stop runs there instead of on the GPU.
#pragma once

#include "gpu/budget/deep.h"
#include "gpu/code/kept_launch.h"
#include "gpu/handover/mirror.h"
#include "gpu/streams/traces.h"

struct handover_request {
    const struct kept_launch *launch;
    struct deep_choice choice;
    bool is_trial; // it counts for nothing unless it is whole
    // For a launch that has run: the blocks to start with, and the memory as it was.
    const uint32_t *suspects;
    size_t suspect_count;
    bool needs_only_suspects;
    const struct mirror_copy *copies;
    size_t copy_count;
    struct trace_set **footprint; // where to leave it, if it is wanted
};

struct handover_outcome {
    bool is_whole;
    bool has_findings;
    bool will_hang;
    bool has_run;   // for gdb, so it must not run on the GPU
    double seconds; // that it took ahead, without the wait
};

// Call without the engine's lock. It waits for the stream's earlier work, if it does anything.
struct handover_outcome hand_over_ahead(struct handover_request request);
// Callers of the rest hold the lock, and have the kernel's context current.
struct handover_outcome hand_over_now(struct handover_request request);
// Runs it with no checks, only for its footprint.
void hand_over_to_observe(struct handover_request request);
// For a launch that is due, but cannot be handed over.
void hand_over_note_failure(struct gpu_kernel *kernel, const char *problem);
bool is_launchable(const struct gpu_kernel *kernel, const struct launch_request *request);

// The launch as the CPU engine takes it, and what must follow its run on the mirror, which this
// ends.
struct launch hand_over_describe(const struct kept_launch *kept);
void hand_over_tidy(struct launch *launch);
