// activities.h: the work that the host has not waited for, and the races between its pieces.
//
// Two launches that are given one buffer may well use separate parts of it. So that is only a
// suspicion, and a race is reported from their footprints. Callers hold the engine's lock.
#pragma once

#include "cuda/timeline.h"
#include "gpu/code/kept_launch.h"
#include "gpu/streams/traces.h"

struct activity {
    unsigned users;
    struct work work;
    uint64_t time;             // of the writes
    const char *role;          // in place of "write", or NULL
    struct gpu_kernel *kernel; // NULL unless it is a launch
    struct launch_summary summary;
    uint64_t shape;                // unless it has PTX
    struct kept_launch *launch;    // NULL unless it has PTX
    struct trace_set *footprint;   // NULL until it is known
    bool wants_probes;             // from its patches
    bool was_traced;               // or tried to be
    VEC(struct activity *) rivals; // that may race with it, until it has been judged
};

// Submits work to the timeline. Returns NULL if it is not to be judged.
struct activity *activity_begin(CUstream stream, const char *function,
                                const struct host_stack *stack);
// Call one of these at once: for each range that it may use, or for its `footprint` or `launch`.
void activity_find_rivals(struct activity *activity, struct range range, enum trace_kind kind);
void activity_find_all_rivals(struct activity *activity);
// Reports its races, and keeps it for those of later work. NULL is ignored.
void activity_end(struct activity *activity, bool was_submitted);

// For a free that waits for nothing.
void activities_check_free(struct range range, const char *function,
                           const struct host_stack *stack);
bool activities_are_pending(void);
void activities_forget(void);
// Only the latest work of each stream, as far as it was submitted from this stack. The summary
// says that work was left out.
void activities_forget_latest(const struct host_stack *stack);

// launches.c: gives its rivals their footprints, where the CPU engine can still take them.
void activity_trace_rivals(struct activity *activity);
