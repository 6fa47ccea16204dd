// library.h: device code that the program has handed over, and the kernels in it.
// Each device gets its own instance of a library, at its first use there.
#pragma once

#include "api/call.h"

struct library;

struct function {
    struct library *library;
    const char *name;
    const void *stub; // the host function that stands for it, if any
    void *handle;
    struct kernel *kernel;    // on the device for which function_load was last called
    int dynamic_shared_limit; // -1 until the program sets one
    uint32_t cluster[3];      // that the program has set for its launches
    bool allows_large_clusters;
    uint32_t counters; // of its launches; 0 until the first
};

// The image must stay valid until the library is loaded or destroyed. Makes no CUDA call.
struct library *library_create(const void *image, size_t size, const void *owner);
// Likewise, for an image that the program loads, and may have loaded and unloaded before.
struct library *library_open(const void *image, size_t size);
// Parses the library's PTX and creates its variables on the current device, unless that is done.
status library_load(struct library *library);
void library_destroy(struct library *library);
// The current device's variables get their initial values again.
void library_reset_all(void);
// Makes it a module, which belongs to the current context. Any other has no context.
void library_bind(struct library *library);
CUcontext library_context(const struct library *library);
void *library_handle(struct library *library);

// Declares a kernel by name, without loading anything.
struct function *library_function(struct library *library, const char *name);
status library_variable(struct library *library, const char *name, struct object **object);
const char *library_caveat(const struct library *library); // for the coverage report; may be NULL

// These need a library that has been loaded.
bool library_has_kernel(const struct library *library, const char *name);
const struct ptx_module *library_ptx(const struct library *library);

// Loads the function's library if need be, and sets its kernel.
status function_load(struct function *function);
status function_parameter(struct function *function, size_t index, size_t *offset, size_t *size);
