#include "gpu/host_faults.h"

#include "base/libraries.h"
#include "check/faults.h"
#include "gpu/allocations.h"
#include "gpu/faults.h"

#include <link.h>
#include <signal.h>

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
    if (programs_action.sa_handler == SIG_DFL || programs_action.sa_handler == SIG_IGN ||
        programs_action.sa_flags & SA_RESETHAND) {
        // On return the instruction faults again, and meets the program's own action.
        faults_collect();
        sigaction(number, &programs_action, NULL);
        if (info->si_code <= 0)
            raise(number);
    } else if (programs_action.sa_flags & SA_SIGINFO) {
        programs_action.sa_sigaction(number, info, context);
    } else {
        programs_action.sa_handler(number);
    }
}

void host_faults_install(void) {
    struct sigaction ours = {.sa_sigaction = on_segv, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    if (is_checking(CHECK_BIT(MEMORY)))
        sigaction(SIGSEGV, &ours, &programs_action);
}

// NVIDIA's libraries keep memory of their own until the process ends.
static bool is_from_vendor_library(const struct host_stack *stack) {
    const char *module = stack->count ? stack->frames[0].module : NULL;
    return module && is_nvidia_kernel_library(module);
}

void report_leaked_allocations(void) {
    engine_lock();
    for (struct allocation *each = allocation_after(0); each;
         each = allocation_after(each->object.base))
        if (each->source <= SOURCE_POOL && !each->object.is_freed && each->object.allocated.host &&
            !is_from_vendor_library(each->object.allocated.host))
            report_leak(&each->object);
    engine_unlock();
}

static int has_name(struct dl_phdr_info *object, size_t size, void *file_name) {
    (void)size;
    return !strcmp(path_basename(object->dlpi_name), file_name);
}

bool is_library_loaded(const char *file_name) {
    return dl_iterate_phdr(has_name, (void *)file_name);
}
