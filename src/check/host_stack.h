// host_stack.h: the program's own call stacks, without our frames. Equal stacks are one record,
// which lives as long as the process. Any thread may capture.
#pragma once

#include "base/alloc.h"

struct host_frame {
    const char *module;
    uint64_t address; // inside the instruction, relative to where the module was loaded
    // An interpreter's frame has these instead.
    const char *function, *file;
    uint32_t line;
};

struct host_stack {
    size_t count;
    const char *range;    // see libraries/ranges.h; may be NULL
    bool is_in_autotuner; // torch.compile's, whose frames are left out
    struct host_frame frames[];
};

// Frames up to and including a call of `stub`, a kernel's host-side stub, are left out.
const struct host_stack *host_stack_capture(const void *stub);
// From a signal handler: the stack of the instruction that faulted.
const struct host_stack *host_stack_capture_fault(void);

// The exit handler that this thread is running. One that ends by jumping to a CUDA function
// leaves no frame, so it is put back. If its argument is a static variable, that gets a frame too.
extern _Thread_local struct exit_handler {
    void (*function)(void *);
    void *argument;
} host_stack_exit_handler;

// The file that is mapped at an address, and the place within it. No module if there is none.
struct host_frame host_locate(const void *address);
// The call on this thread's stack whose frame holds an address, if any does. *offset is counted
// from the frame's top.
struct host_frame host_frame_holding(uint64_t address, int64_t *offset);
bool is_own_code(const void *address);

// The file that holds some code; NULL if there is none.
const char *host_module_at(const void *address);
