#include "api/memory/host_fault.h"

#include "api/call.h"
#include "api/kernel/output.h"
#include "check/faults.h"
#include "check/host_watch/thread.h"
#include "check/host_watch/watch.h"
#include "cuda/host_fault.h"
#include "finding/link.h"

static bool on_fault(const struct host_fault *fault) {
    uint64_t address = fault->address;
    bool is_mended = false;
    if (is_device_address(address)) {
        api_lock();
        if (!(is_mended = watch_fault(address, fault->is_write))) {
            output_flush();
            report_host_access(address, fault->is_write);
        }
        api_unlock();
    } else if (watch_denies_registered(address)) {
        api_lock();
        is_mended = watch_fault(address, fault->is_write);
        api_unlock();
    } else if (*link_counter(COUNTER_LAUNCH) && memory_find_registered(address, 1)) {
        notice(MESSAGE_REFUSAL,
               "registered host memory was protected, or unmapped while a kernel ran, and the CPU "
               "engine cannot reach it then as a GPU can; call cudaHostUnregister first");
    }
    return thread_watch_step(fault->info, fault->context, is_mended) || is_mended;
}

void host_fault_install(void) {
    host_fault_catch(on_fault);
}
