// coverage.h: counts what was and was not checked. Callers hold the engine's lock.
#pragma once

#include "gpu/code/kernels.h"

#define UNKNOWN_KERNEL_NOTE "it could not be identified in the current context"

enum memory_coverage { NOT_COVERED, COVERED_PARTLY, COVERED_WHOLLY, COVERED_BY_PATCHES };

// One for each kernel's name, in whatever module or context.
struct coverage_record {
    uint32_t counters;
    struct map notes; // that have been sent
    uint64_t launches;
    // Of the launches that have not been waited for; NULL if they differ.
    const struct gpu_context *context;
    CUstream stream;
    // What --deep asks of it.
    bool has_choices, deep_auto, deep_first, deep_all;
    unsigned shapes_seen;
    bool was_patched;           // in any launch
    bool cannot_be_handed_over; // its latest hand-over failed, so the budget tries no more
    VEC(uint64_t) deep_launches;
};

struct coverage_record *coverage_of(struct gpu_kernel *kernel);

// `standin` is NULL if the original runs.
static inline enum memory_coverage coverage_by(const struct standin *standin) {
    return !standin                         ? NOT_COVERED
           : standin->code.unchecked.length ? COVERED_PARTLY
                                            : COVERED_WHOLLY;
}

void coverage_count_launch(struct gpu_kernel *kernel, enum memory_coverage memory, CUstream stream);
void coverage_count_handover(struct gpu_kernel *kernel, uint64_t blocks_run, uint64_t blocks,
                             unsigned checks_covered);
void coverage_count_cleared(struct gpu_kernel *kernel); // by the filter
// These two take the lock themselves. A launch counts as checked once it is known to have ended;
// NULL stands for every context or stream.
void coverage_count_unknown(const char *call, const char *why);
void coverage_note_wait(const struct gpu_context *context, CUstream stream);

// Says why it has no stand-in, unless it only lacks PTX and patches have made up for that.
void coverage_note_problem(struct gpu_kernel *kernel);
// Says why some of the kernel's work was not checked.
void coverage_note(struct gpu_kernel *kernel, const char *format, ...) PRINTF_LIKE(2);
