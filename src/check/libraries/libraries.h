// libraries.h: what other libraries tell of the program's memory: the regions that their allocators
// hand out, and the extents that their calls will use.
#pragma once

#include "check/host_stack.h"
#include "cuda/regions.h"
#include "loader/watched_calls.h"

// What an engine provides for this. All but the first are called with its lock held.
struct memory_keeper {
    void (*lock)(void), (*unlock)(void);
    struct object *(*find)(uint64_t address); // the allocation, live or freed, or NULL
    bool (*is_capturing)(void);
    void (*note_change)(struct range range); // to what kernels may use; may be NULL
    void (*note_unwritten)(struct range range);
    void (*before_profiling)(void); // may be NULL; called without the lock
    // Likewise, for a new region that earlier work in this CUDA stream may still be using, if the
    // first has said so under the lock.
    bool (*wants_fill)(const struct object *region);
    void (*fill)(struct range range, void *stream);
    bool is_loaded_late; // by the program's first use of CUDA
};

extern const struct memory_keeper *memory_keeper; // NULL until the engine has started

void libraries_watch(const struct memory_keeper *keeper);

// The regions' time for work that is being submitted or captured.
uint64_t pools_time_of_work(void);

// For the engine's InitializeInjectionNvtxExtension, once it has started.
int nvtx_take_annotations(const void *module_info);

// The rest is for this folder. The integer arguments of a call that is about to be made:
struct watched_arguments {
    const uint64_t *in_registers, *on_stack;
};

static inline uint64_t argument_at(struct watched_arguments arguments, size_t index) {
    enum { IN_REGISTERS = 6 };
    return index < IN_REGISTERS ? arguments.in_registers[index]
                                : arguments.on_stack[index - IN_REGISTERS];
}

// These hold the lock. The first returns NULL, and does nothing, if the region is in no pool.
struct region *pools_add_region(struct object object);
void pools_free(struct range range, const struct host_stack *stack);
void pools_note_change(struct range range);

void torch_wrap_allocator(const char *path);
void torch_note_block(uint64_t address, int64_t size); // negative for a free
// Returns false if the function is of no interest.
bool blas_check_call(struct watched_call *call, struct watched_arguments arguments);
