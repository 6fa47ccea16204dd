#include "gpu/memory/host_buffers.h"

#include "base/libraries.h"
#include "check/host_memory/heap.h"
#include "check/host_memory/variables.h"
#include "check/installed.h"
#include "check/python.h"
#include "gpu/memory/allocations.h"

static bool is_watching;

// In Python it is libraries that size the copies, and a training step would pay for every malloc.
void host_buffers_watch(void) {
    is_watching = is_checking(CHECK_BIT(MEMORY)) && !is_python();
    if (is_watching)
        heap_watch();
}

static void check_side(const struct call_in_flight *call, const char *role, struct side side) {
    if (!side.size || allocation_at(side.address) || is_nvidia_kernel_library(native_caller()))
        return;
    struct host_range whole = {side.address, side.size, role, call->name, call->stack}, row = whole;
    row.size = side.rows ? side.width : side.size;
    for (uint64_t i = 0; i < MAX(side.rows, 1); i++, row.address += side.pitch)
        if (!heap_check_range(&row))
            return;
    variables_check_range(&whole);
}

void host_buffers_check(const struct call_in_flight *call, struct transfer transfer) {
    if (!is_watching)
        return;
    check_side(call, "destination", transfer.to);
    check_side(call, "source", transfer.from);
}
