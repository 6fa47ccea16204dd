// modules.h: which of the program's modules are patched.
//
// The API patches a whole module, in place. One stays patched for as long as its launches are all
// checked, and no graph is made or launched. Callers hold the engine's lock, except where noted.
#pragma once

#include "gpu/budget/budget.h"
#include "gpu/code/kernels.h"

struct gpu_module {
    CUmodule handle;
    struct gpu_context *context;
    bool is_patched;
    struct budget_grant grant;    // of its latest check, which pays for the unpatching too
    unsigned launches_on_the_way; // that the markers do not know of yet
};

struct gpu_module *module_of_function(CUfunction function); // NULL if the driver does not say

// Neither waits, so both fail if a kernel of the module may be running.
bool module_patch(struct gpu_module *module, bool seeks_races);
bool module_unpatch(struct gpu_module *module);

// These are called without the lock, and wait a little for the patched kernels that are running.
void modules_unpatch_all(void);
void modules_give_way(void); // to a profiler, which needs the place that the API holds
