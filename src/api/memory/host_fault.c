#include "api/memory/host_fault.h"

#include "api/call.h"
#include "api/kernel/output.h"
#include "base/signals.h"
#include "check/faults.h"
#include "check/race/guard.h"
#include "finding/link.h"

#include <errno.h>
#include <signal.h>

enum { PAGE_FAULT_WAS_WRITE = 2, TRAP_FLAG = 0x100 };

static bool is_installed;
static struct sigaction programs_actions[2];
static _Thread_local bool is_stepping;

static bool is_ours(int number) {
    return is_installed && (number == SIGSEGV || number == SIGTRAP);
}

static struct sigaction *programs_action(int number) {
    return &programs_actions[number == SIGTRAP];
}

// The fault is synchronous and in the program's own code or a copy routine, so it is safe to
// allocate and lock here.
static void on_segv(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uint64_t address = (uint64_t)info->si_addr;
    bool is_write = registers[REG_ERR] & PAGE_FAULT_WAS_WRITE;
    enum guard_verdict verdict = GUARD_NOT_OURS;
    if (info->si_code > 0 && is_device_address(address)) {
        int program_errno = errno;
        api_lock();
        verdict = guard_fault(address, is_write);
        if (verdict == GUARD_NOT_OURS) {
            output_flush();
            report_host_access(address, is_write);
        }
        api_unlock();
        errno = program_errno;
    }
    if (info->si_code > 0 && *link_counter(COUNTER_LAUNCH) && memory_find_registered(address, 1))
        notice(MESSAGE_REFUSAL,
               "registered host memory was protected, or unmapped while a kernel ran, and the CPU "
               "engine cannot reach it then as a GPU can; call cudaHostUnregister first");
    if (verdict == GUARD_NOT_OURS)
        signal_pass_on(programs_action(number), number, info, context);
    if (verdict == GUARD_STEP && !sigismember(&((ucontext_t *)context)->uc_sigmask, SIGTRAP)) {
        registers[REG_EFL] |= TRAP_FLAG;
        is_stepping = true;
    }
}

static void on_trap(int number, siginfo_t *info, void *context) {
    if (!is_stepping) {
        signal_pass_on(programs_action(number), number, info, context);
        return;
    }
    is_stepping = false;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    api_lock();
    guard_stepped();
    api_unlock();
}

void host_fault_install(void) {
    struct sigaction ours = {.sa_sigaction = on_segv,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    sigaction(SIGSEGV, &ours, programs_action(SIGSEGV));
    ours.sa_sigaction = on_trap;
    sigaction(SIGTRAP, &ours, programs_action(SIGTRAP));
    is_installed = true;
}

// The takeover module sends the program's calls of these C library functions here.

EXPORT int warpcheck_hook_sigaction(int number, const struct sigaction *action,
                                    struct sigaction *old) {
    if (!is_ours(number))
        return sigaction(number, action, old);
    struct sigaction before = *programs_action(number);
    if (action)
        *programs_action(number) = *action;
    if (old)
        *old = before;
    return 0;
}

EXPORT sighandler_t warpcheck_hook_signal(int number, sighandler_t handler) {
    if (!is_ours(number))
        return signal(number, handler);
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, old = {0};
    warpcheck_hook_sigaction(number, &action, &old);
    return old.sa_handler;
}

// A thread that faults with the signal blocked is killed, and thread pools often block them all.
EXPORT int warpcheck_hook_pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    sigset_t allowed;
    if (set && how != SIG_UNBLOCK) {
        allowed = *set;
        sigdelset(&allowed, SIGSEGV);
        set = &allowed;
    }
    return pthread_sigmask(how, set, old);
}
