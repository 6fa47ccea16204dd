#include "api/host_fault.h"

#include "api/call.h"
#include "api/output.h"
#include "check/faults.h"

#include <errno.h>
#include <signal.h>

enum { PAGE_FAULT_WAS_WRITE = 2 };

static bool is_installed;
static struct sigaction programs_action;

static void pass_on(int number, siginfo_t *info, void *context) {
    struct sigaction action = programs_action;
    bool was_sent = info->si_code <= 0;
    if (action.sa_handler == SIG_IGN && was_sent)
        return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        // On return the instruction faults again, and the program ends as it would have.
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (was_sent)
            raise(number);
        return;
    }
    if (action.sa_flags & SA_RESETHAND)
        programs_action = (struct sigaction){.sa_handler = SIG_DFL};
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

// The fault is synchronous and in the program's own code or a copy routine, so it is safe to
// allocate and lock here.
static void on_segv(int number, siginfo_t *info, void *context) {
    uint64_t address = (uint64_t)info->si_addr;
    bool is_write = ((ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_WAS_WRITE, can_go_on = false;
    if (info->si_code > 0 && is_device_address(address)) {
        int program_errno = errno;
        api_lock();
        can_go_on = checks_host_fault(address, is_write);
        if (!can_go_on) {
            output_flush();
            report_host_access(address, is_write);
        }
        api_unlock();
        errno = program_errno;
    }
    if (!can_go_on)
        pass_on(number, info, context);
}

void host_fault_install(void) {
    struct sigaction ours = {.sa_sigaction = on_segv, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    is_installed = sigaction(SIGSEGV, &ours, &programs_action) == 0;
}

// The takeover module sends the program's sigaction and signal calls here.
EXPORT int warpcheck_hook_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (number != SIGSEGV || !is_installed)
        return sigaction(number, action, old);
    struct sigaction before = programs_action;
    if (action)
        programs_action = *action;
    if (old)
        *old = before;
    return 0;
}

EXPORT sighandler_t warpcheck_hook_signal(int number, sighandler_t handler) {
    if (number != SIGSEGV || !is_installed)
        return signal(number, handler);
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, old;
    warpcheck_hook_sigaction(number, &action, &old);
    return old.sa_handler;
}
