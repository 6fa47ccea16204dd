// loading.h: libraries that a program loads by hand, through either API, and finds things in by
// name. A CUmodule, a CUlibrary and a cudaLibrary_t are one kind of handle here.
#pragma once

#include "api/call.h"

// The options that the compiler and linker take. The CPU engine has nothing to tune.
struct jit_options {
    unsigned count;
    const CUjit_option *names;
    void **values;
};

// Fills in the options that are results: the logs, which are empty, and the time.
status jit_options_answer(struct jit_options options);

// Results that are handles go through `void *`, since each API has its own type for them.
status loading_from_memory(void *library, const void *image, struct jit_options options);
status loading_from_file(void *library, const char *path, struct jit_options options);
status loading_read_file(const char *path, struct text *content);
status loading_unload(const void *library);

status loading_find_kernel(void *kernel, const void *library, const char *name);
status loading_find_variable(void *address, size_t *size, const void *library, const char *name);
status loading_find_managed(void *address, size_t *size, const void *library, const char *name);
status loading_count_kernels(unsigned *count, const void *library);
status loading_list_kernels(void *kernels, unsigned room, const void *library);
