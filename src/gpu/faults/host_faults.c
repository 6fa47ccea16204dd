#include "gpu/faults/host_faults.h"

#include "check/faults.h"
#include "cuda/host_fault.h"
#include "gpu/call.h"
#include "gpu/engine.h"
#include "gpu/faults/faults.h"
#include "gpu/memory/allocations.h"
#include "gpu/streams/pinned.h"

static bool on_fault(const struct host_fault *fault) {
    uint64_t address = fault->address;
    engine_lock();
    bool may_go_on = pinned_fault(address, fault->is_write, is_inside_driver);
    const struct gpu_allocation *allocation = allocation_at(address);
    if (allocation && !may_go_on)
        report_host_access_to(&allocation->object, address, fault->is_write);
    engine_unlock();
    faults_poll();
    return may_go_on;
}

void host_faults_install(void) {
    if (is_checking(CHECK_BIT(MEMORY) | CHECK_BIT(RACE)))
        host_fault_catch(on_fault);
}
