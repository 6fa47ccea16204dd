// forward.h: every driver call passes through here on its way to the real driver.
//
// Most need nothing but a look at their result. The rest have a hook, which takes the call and then
// as many of the function's own arguments as it cares about. One hook serves a function's _v2 and
// _ptsz variants too. Hooks run without the engine's lock.
#pragma once

#include "gpu/call.h"

struct hook {
    const char *name;
    void *function;
    bool needs_v2; // its first revision had 32-bit pointers, and is left alone
};
#define HOOK(name, function) \
    { #name, (void *)(function), false }
#define HOOK_V2(name, function) \
    { #name, (void *)(function), true }

// Each ends in a zeroed row.
extern const struct hook context_hooks[], module_hooks[], linker_hooks[], allocation_hooks[],
    import_hooks[], query_hooks[], copy_hooks[], launch_hooks[], graph_hooks[],
    graph_launch_hooks[], stream_hooks[];

// Calls the real function with `call->arguments`, which a hook may have changed.
CUresult forward(struct call_in_flight *call);

struct graph_step {
    CUgraphNode source; // in the program's own graph, if that is known
    bool is_admitted;
};

// launches.c: does what cuLaunchKernelEx would, on behalf of another call.
CUresult launch_for(struct call_in_flight *call, const CUlaunchConfig *config, CUfunction handle,
                    void **arguments, void **extra, struct graph_step step);

// linker.c, under the engine's lock. NULL unless the image came out of the driver's linker.
const struct image_ptx *linker_inputs_of(const struct text *image);

// graphs.c, under the engine's lock. NULL if it was not seen to be made.
struct gpu_executable *executable_of(CUgraphExec handle);
