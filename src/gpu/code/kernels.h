// kernels.h: the program's kernels, and the checked stand-ins that run in their place.
//
// The program only ever holds its own kernel, so attributes and occupancy are as they would be
// without us, and whatever goes wrong with a stand-in, the original can run instead. Callers hold
// the engine's lock. Records last as long as the process, since findings refer to them.
#pragma once

#include "base/ordered.h"
#include "gpu/code/libraries.h"
#include "gpu/instrument/instrument.h"

enum standin_variant {
    STANDIN_FOR_GRAPH = 1 << 0,
    STANDIN_TIGHT = 1 << 1, // with few enough registers for as many resident blocks as the original
    STANDIN_FITTED = 1 << 2, // to strict roots, and to blocks no larger than the first
    STANDIN_FROZEN = 1 << 3,
    STANDIN_WITH_CELLS = 1 << 4,
    STANDIN_VARIANTS = 1 << 5,
};

struct standin {
    struct gpu_kernel *kernel;
    struct instrument_options options;
    struct checked_code code;
    const char *problem; // why it could not be built
    CUmodule module;
    CUfunction function; // NULL if there is a problem, or it has been unloaded
    uint64_t attributes_generation;
    bool has_run;
    // By site.
    uint64_t counts; // on the device
    struct fault_record *records;
    struct tally *tallies;
};

struct gpu_kernel {
    const char *name;
    struct gpu_context *context;
    struct instance *instance; // NULL if the library is unknown
    CUfunction original;
    struct kernel *on_cpu; // NULL if there is a problem
    const char *problem;   // why it cannot be checked
    bool is_problem_noted;
    int max_threads, registers;
    const char *library; // the installed one that first launched it, or NULL
    VEC(struct range) parameters;
    struct gpu_module *module; // see machine/modules.h
    bool is_slow;              // a launch of it outlasted our patience
    bool is_launch_saved;      // the one that is being made, by its hand-over
    bool is_collective;        // it is NCCL's or the like, and waits for other devices
    bool may_leave_gaps;       // in its output, and be meant to
    struct filter_plan *filter_plan;
    double trial_seconds; // that its small launches have had on the CPU engine
    bool is_suspect;      // the filter could not clear its latest launch
    struct standin *standins[STANDIN_VARIANTS];
    struct coverage_record *coverage;
};

// Grows whenever the program sets an attribute of a kernel that may have a stand-in.
extern _Atomic uint64_t attributes_generation;

struct gpu_kernel *kernel_of(CUfunction handle, struct gpu_context *context); // NULL if it is none
struct filter_plan *kernel_filter_plan(struct gpu_kernel *kernel);            // it must have PTX
// Instruments the kernel, the first time. `block` matters only then.
struct standin *kernel_standin(struct gpu_kernel *kernel, unsigned variant,
                               const uint32_t block[3]);
// Compiles the stand-in if need be, and gives it the original's attributes. Returns it.
// While earlier work may be waiting for the host, it may be left with neither function nor problem.
struct standin *standin_load(struct standin *standin);

void kernels_forget_handles(void); // some may now be reused
void kernels_unload(struct gpu_library *library);
