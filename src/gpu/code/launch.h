// launch.h: prepares a launch of a kernel's stand-in. Callers hold the engine's lock.
#pragma once

#include "cuda/launch.h"
#include "gpu/code/kernels.h"
#include "gpu/code/parameters.h"
#include "gpu/memory/table/table.h"

enum { ARGUMENTS_IN_PLACE = 32 };

// The arguments of a launch, one by one, with room for a stand-in's own. Not to be moved.
struct arguments {
    void **items;
    size_t count;
    void *in_place[ARGUMENTS_IN_PLACE];
    struct table_lease table; // for the caller to return, if it is a plain launch of a stand-in
    uint64_t region_time;
    struct launch_extra extra;
};

// Returns false if the request does not supply them all.
bool arguments_init(struct arguments *arguments, const struct gpu_kernel *kernel,
                    const struct launch_request *request);
void arguments_deinit(struct arguments *arguments);

// Chooses the stand-in and completes the arguments for it. `graph_cell` is the word through which a
// graph's kernels find their table, or 0. Returns NULL, with a note, if the original must run.
struct standin *launch_prepare(struct gpu_kernel *kernel, const struct launch_request *request,
                               struct launch_origin origin, uint64_t graph_cell,
                               struct arguments *arguments);

// The launch that a tag names. Its host stack is NULL if it has been forgotten.
struct launch_summary launch_of_tag(uint64_t tag);
