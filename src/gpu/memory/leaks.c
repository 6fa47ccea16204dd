#include "gpu/memory/leaks.h"

#include "base/libraries.h"
#include "check/faults.h"
#include "gpu/memory/allocations.h"

// NVIDIA's libraries keep memory of their own until the process ends.
static bool is_from_vendor_library(const struct host_stack *stack) {
    const char *module = stack->count ? stack->frames[0].module : NULL;
    return module && is_nvidia_kernel_library(module);
}

void report_leaked_allocations(void) {
    engine_lock();
    EACH_ALLOCATION(each)
        if (each->source <= SOURCE_POOL && !each->object.is_freed && !each->is_excused &&
            !is_from_vendor_library(each->object.allocated.host))
            report_leak(&each->object);
    engine_unlock();
}
