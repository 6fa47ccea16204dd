// libraries.h: the program's modules and libraries. The driver loads them untouched. Their PTX is
// unpacked only when one of their kernels is launched. Callers hold the engine's lock.
#pragma once

#include "gpu/memory/allocations.h"
#include "image/image.h"

#define NO_PTX "it has no PTX"

struct gpu_library {
    void *handle;
    bool is_module;                    // rather than a CUlibrary, which serves every context
    const struct gpu_context *context; // of a module
    bool has_standins;
    const void *image;
    struct text copy;        // of the image, unless the program keeps it
    struct image_ptx linked; // what went into the linker, if the image came out of it
    VEC(struct instance *) instances;
};

// A library as it is in one context.
struct instance {
    struct gpu_library *library;
    struct gpu_context *context;
    // Its PTX, with the device's addresses for its variables and functions. NULL if `problem`.
    struct module *module;
    const char *problem;
    bool needs_every_kernel; // see instrument.h
    bool launches_from_device, has_sought_globals;
    VEC(struct gpu_allocation *) variables;
    struct map kernels; // by name
};

struct instance *library_instance(struct gpu_library *library, struct gpu_context *context);
// For one without PTX: learns where its variables are, from the names in its machine code.
void library_track_globals(struct instance *instance);
// Learns where a variable is, unless that is known.
struct gpu_allocation *track_variable(enum object_kind kind, const char *name, uint64_t address,
                                      uint64_t size);
