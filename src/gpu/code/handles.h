// handles.h: what the driver's handles of libraries, modules and kernels stand for. Callers hold
// the engine's lock.
#pragma once

#include "gpu/code/libraries.h"

struct kernel_name {
    struct gpu_library *library; // NULL if it was loaded unseen
    const char *name;
    bool is_function; // the handle is a CUfunction, and not a CUkernel
};

// A library has several handles if the program asks for its modules.
void handles_add_library(const void *handle, struct gpu_library *library);
struct gpu_library *library_of_handle(const void *handle);
void handles_forget_library(const struct gpu_library *library); // and its kernels

const struct kernel_name *handles_add_kernel(const void *handle, struct gpu_library *library,
                                             const char *name, bool is_function);
const struct kernel_name *name_of_kernel(CUfunction handle); // NULL if it is none
