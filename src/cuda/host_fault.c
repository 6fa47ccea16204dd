#include "cuda/host_fault.h"

#include "loader/signals.h"

enum { PAGE_FAULT_WAS_WRITE = 2 };

static bool (*engines_handler)(const struct host_fault *fault);

static bool on_fault(const siginfo_t *info, ucontext_t *context) {
    bool is_write = context->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_WAS_WRITE;
    return info->si_code > 0 &&
           engines_handler(&(struct host_fault){(uint64_t)info->si_addr, is_write, info, context});
}

void host_fault_catch(bool (*handler)(const struct host_fault *fault)) {
    engines_handler = handler;
    signals_filter(SIGSEGV, on_fault);
}
