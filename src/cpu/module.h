// module.h: a PTX module loaded on the virtual GPU. Its code stays for the life of the process,
// because findings refer to it. Functions are decoded when first called, from any thread.
#pragma once

#include "cpu/program.h"
#include "ptx/source.h"

#include <pthread.h>

struct module_function {
    struct module *module;
    const struct ptx_function *function;
    uint64_t address;
    struct program *_Atomic program;
    struct kernel *kernel;
    // What its machine code needs, where that is known.
    uint32_t registers, frame_bytes, stack_bytes;
};

struct module_variable {
    uint64_t address;      // generic
    struct object *object; // in global or constant memory
    bool is_borrowed;      // from a sibling, which initialises and frees it
};

struct module {
    struct ptx_module *ptx;
    struct source_map source;
    struct module_function *functions; // by index
    struct module_variable *variables; // by index
    uint32_t shared_slots;
    bool has_flat_shared; // see shared_layout.h
};

// An operation together with the calls that led to it.
struct site {
    const struct op *op;
    const struct program *program;
    const struct site *caller;
    uint32_t id;           // index in its kernel's list
    _Atomic uint8_t marks; // kept by the checkers
};

enum thread_group { GROUP_WARP, GROUP_BLOCK, GROUP_GRID };

struct kernel {
    struct module *module;
    const struct ptx_function *function;
    struct object *parameters; // in order
    uint32_t parameter_bytes;
    struct object **shared; // by slot; NULL where this kernel has no such variable
    uint64_t static_shared_bytes;
    bool may_divide_by_zero;
    bool uses_async_proxy;
    bool releases_dependents;       // early, so that the next launch may run beside it
    enum thread_group synchronises; // the widest that its code can order, but for whole barriers
    pthread_mutex_t lock;           // of the sites
    struct map site_index;
    VEC(const struct site *) sites;
};

// Takes ownership of `ptx`. `sibling` is NULL, or the same PTX on another device, whose managed
// variables this one shares.
struct err *module_load(struct ptx_module *ptx, const struct module *sibling, struct module **ret);
// Gives variables their initial values again, in place, since decoded code holds their addresses.
void module_reset_variables(struct module *module);
void module_free_variables(struct module *module, struct provenance where);

// Makes small variables count as freed while they keep their addresses, so that the module can
// stand for a later load of the same PTX. Returns false, and does nothing, if any is large or
// managed.
bool module_suspend(struct module *module);
void module_resume(struct module *module);

// These return NULL if there is no such thing.
struct kernel *module_kernel(struct module *module, const char *name);
struct object *module_global(const struct module *module, const char *name);
struct module_function *module_function_at(uint64_t address);
// Gives a function the address that it has on another device. Call between launches.
void module_alias_function(struct module_function *function, uint64_t address);

uint64_t module_relocated_value(const struct module *module,
                                const struct ptx_relocation *relocation);
const struct program *module_program(struct module_function *function);
const struct site *kernel_site(struct kernel *kernel, uint32_t id);

// Where a kernel's parameter lies in the block of arguments.
uint32_t kernel_parameter_offset(const struct ptx_function *function, size_t index);
