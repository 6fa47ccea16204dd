// coverage.h: counts what was and was not checked. Callers hold the engine's lock.
#pragma once

#include "gpu/kernels.h"

#define UNKNOWN_KERNEL_NOTE \
    "kernels that could not be identified in the current context ran unchecked and uncounted"

// One for each kernel's name, in whatever module or context.
struct coverage_record {
    uint32_t counters;
    struct map notes; // that have been sent
    uint64_t launches;
    // What --deep asks of it.
    bool has_choices, deep_first, deep_all;
    VEC(uint64_t) deep_launches;
};

struct coverage_record *coverage_of(struct gpu_kernel *kernel);
void coverage_count_launch(struct gpu_kernel *kernel, bool was_checked);
void coverage_count_handover(struct gpu_kernel *kernel, uint64_t blocks_run, uint64_t blocks,
                             unsigned checks_covered);
// Says why some of the kernel's work was not checked. The latest note stands.
void coverage_note(struct gpu_kernel *kernel, const char *format, ...) PRINTF_LIKE(2);
