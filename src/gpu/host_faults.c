#include "gpu/host_faults.h"

#include "base/signals.h"
#include "check/faults.h"
#include "gpu/allocations.h"
#include "gpu/faults.h"

enum { PAGE_FAULT_WAS_WRITE = 2 };

static struct sigaction programs_action;

// The fault is synchronous and in the program's own code or a copy routine, so it is safe to
// allocate and lock here.
static void on_segv(int number, siginfo_t *info, void *context) {
    uint64_t address = (uint64_t)info->si_addr;
    engine_lock();
    const struct allocation *allocation = info->si_code > 0 ? allocation_at(address) : NULL;
    if (allocation)
        report_host_access_to(&allocation->object, address,
                              ((ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] &
                                  PAGE_FAULT_WAS_WRITE);
    engine_unlock();
    faults_poll();
    signal_pass_on(&programs_action, number, info, context);
}

void host_faults_install(void) {
    struct sigaction ours = {.sa_sigaction = on_segv, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    if (is_checking(CHECK_BIT(MEMORY)))
        sigaction(SIGSEGV, &ours, &programs_action);
}
