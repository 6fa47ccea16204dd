// call.h: one of the program's calls of the driver, and the report of its failure. None of these
// needs the engine's lock.
#pragma once

#include "check/finding_builder.h"

#include <cuda.h>

enum { MAX_ARGUMENTS = 18 }; // words

struct call_in_flight {
    const char *name; // without any suffix
    void *real;
    bool is_per_thread; // stream 0 is the thread's own
    uint64_t arguments[MAX_ARGUMENTS];
    double floats[2];
    bool is_of_cuda_13; // its revision

    // For the report, should it fail.
    bool is_quiet;
    struct text cause;
    struct object object; // whose history it should show
    const struct host_stack *stack;
};

// The driver may call its own exports, and a hook's work is not the program's.
extern _Thread_local bool is_inside_driver;

// Adds to the cause, and returns the result.
CUresult fail_call(struct call_in_flight *call, CUresult result, const char *cause, ...)
    PRINTF_LIKE(3);
const struct host_stack *stack_of(struct call_in_flight *call);

// The stream that the engine's own calls must name to mean the same.
static inline CUstream stream_of(const struct call_in_flight *call, CUstream stream) {
    return !stream && call->is_per_thread ? CU_STREAM_PER_THREAD : stream;
}

bool is_question(const char *name);
bool ends_context(CUresult result);
void report_call_failure(struct call_in_flight *call, CUresult result);
