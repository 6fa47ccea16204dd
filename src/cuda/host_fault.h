// host_fault.h: tells an engine of the host's faults, before and besides the program's own handler.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct host_fault {
    uint64_t address;
    bool is_write;
    const siginfo_t *info;
    ucontext_t *context;
};

// The handler returns whether the instruction may run again. If not, the program gets its signal.
void host_fault_catch(bool (*handler)(const struct host_fault *fault));
