// forward.h: every driver call passes through here on its way to the real driver.
//
// Most need nothing but a look at their result. The rest have a hook, which takes the call and then
// as many of the function's own arguments as it cares about. One hook serves a function's _v2 and
// _ptsz variants too. Hooks run without the engine's lock.
#pragma once

#include "check/draft.h"

#include <cuda.h>

enum { MAX_ARGUMENTS = 18 }; // words

struct call_in_flight {
    const char *name; // without any suffix
    void *real;
    bool is_per_thread; // stream 0 is the thread's own
    uint64_t arguments[MAX_ARGUMENTS];
    double floats[2];
    // For the report, should it fail.
    bool is_quiet;
    struct text cause;
    struct object object; // whose history it should show
    const struct host_stack *stack;
};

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
extern const struct hook context_hooks[], module_hooks[], allocation_hooks[], import_hooks[],
    copy_hooks[], launch_hooks[], graph_hooks[];

// Calls the real function with `call->arguments`, which a hook may have changed.
CUresult forward(struct call_in_flight *call);

CUresult fail_call(struct call_in_flight *call, CUresult result, const char *cause, ...)
    PRINTF_LIKE(3);
const struct host_stack *stack_of(struct call_in_flight *call);

// The stream that the engine's own calls must name to mean the same.
static inline CUstream stream_of(const struct call_in_flight *call, CUstream stream) {
    return !stream && call->is_per_thread ? CU_STREAM_PER_THREAD : stream;
}

// errors.c
bool is_question(const char *name);
bool ends_context(CUresult result);
void report_call_failure(struct call_in_flight *call, CUresult result);
