// library.h: device code that the program has handed over, and the kernels in it.
#pragma once

#include "api/call.h"

struct library;

struct function {
    struct library *library;
    const char *name;
    const void *stub; // the host function that stands for it, if any
    void *handle;
    struct kernel *kernel;    // once its library is loaded
    int dynamic_shared_limit; // -1 until the program sets one
    uint32_t counters;        // of its launches; 0 until the first
};

// The image must stay valid until the library is loaded or destroyed. Makes no CUDA call.
struct library *library_create(const void *image, size_t size, const void *owner);
// Parses the library's PTX and creates its variables, unless that has been done.
status library_load(struct library *library);
void library_destroy(struct library *library);
// Variables get their initial values again.
void library_reset_all(void);

// Declares a kernel by name, without loading anything.
struct function *library_function(struct library *library, const char *name);
bool library_has_kernel(const struct library *library, const char *name);
status library_variable(struct library *library, const char *name, struct object **object);
unsigned library_architecture(const struct library *library);
const char *library_caveat(const struct library *library); // for the coverage report; may be NULL

// Loads the function's library if need be, and sets its kernel.
status function_load(struct function *function);
