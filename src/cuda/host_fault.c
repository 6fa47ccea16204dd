#include "cuda/host_fault.h"

#include "check/host_watch/thread.h"
#include "loader/signals.h"

enum { PAGE_FAULT_WAS_WRITE = 2 };

static host_fault_handler *engines_handler;

static bool on_fault(const siginfo_t *info, ucontext_t *context) {
    if (info->si_code <= 0)
        return false;
    bool is_mended = engines_handler((uint64_t)info->si_addr,
                                     context->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_WAS_WRITE);
    return thread_watch_step(info, context, is_mended) || is_mended;
}

void host_fault_catch(host_fault_handler *handler) {
    engines_handler = handler;
    signals_filter(SIGSEGV, on_fault);
}
