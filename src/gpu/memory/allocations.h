// allocations.h: the memory that kernels may use, on every device. Callers hold the engine's lock.
// Records do not overlap. A freed one stays until its address is used again, or it is very old.
#pragma once

#include "cuda/regions.h"
#include "gpu/context.h"
#include "gpu/instrument/layout.h"

enum allocation_source {
    SOURCE_ALLOCATOR, // cuMemAlloc and its like, which the program must undo
    SOURCE_POOL,      // likewise, but stream-ordered
    SOURCE_MODULE,
    SOURCE_MAPPING, // virtual memory or a graph's, which merges with its neighbours
    SOURCE_IMPORT,  // another process's or another API's
};

struct gpu_allocation {
    struct object object; // as reports describe it; it has no data
    enum allocation_source source;
    struct gpu_allocation *previous, *next; // by address
    struct gpu_context *context;
    uint32_t padding;          // bytes after it that the driver would let a copy reach
    bool is_held;              // freed, but still ours, in the quarantine
    bool is_exported;          // to another process
    bool is_freed_by_program;  // though it is an import
    bool is_excused;           // from being a leak
    bool has_known_neighbours; // of a variable: all the others of its module have records too
    bool was_protected;        // see streams/pinned.h
    bool is_replaced;          // by another record, but still referred to
    struct gpu_allocation **place_among_freed;
    uint64_t born, last_write; // by the clock of writes.h
    bool may_keep_gaps;        // a kernel that is meant to leave some has been given it
    // While this is the current epoch, nothing has written these addresses.
    uint64_t unwritten_epoch;
    VEC(struct range) unwritten;
    struct mirror *mirror;
};

// Counts the changes to the set of live allocations. The addresses of the latest are remembered.
extern uint64_t allocations_generation;
enum { REMEMBERED_CHANGES = 1 << 18 };
struct range allocations_change(uint64_t generation); // the one that ended it
void allocations_note_change(struct range range);

// Replaces any records in its way.
struct gpu_allocation *allocations_add(enum allocation_source source, enum object_kind kind,
                                       uint64_t base, uint64_t size, uint32_t padding);
void allocations_map(uint64_t base, uint64_t size, const struct host_stack *stack);
void allocations_unmap(uint64_t base, uint64_t size, const struct host_stack *stack);
void allocation_mark_freed(struct gpu_allocation *allocation, const struct host_stack *stack);
void allocation_end_hold(struct gpu_allocation *allocation); // which may destroy the record
void allocations_forget_context(const struct gpu_context *context, const struct host_stack *stack);

// The record, live or freed, that holds the address in its bytes or its padding.
struct gpu_allocation *allocation_at(uint64_t address);
struct gpu_allocation *allocation_before(uint64_t address); // the last that starts at or below it
// The first record that starts above the address; with 0, the first of all.
struct gpu_allocation *allocation_after(uint64_t address);
#define EACH_ALLOCATION(each) \
    for (struct gpu_allocation *each = allocation_after(0); each; each = each->next)

static inline uint64_t allocation_end(const struct gpu_allocation *allocation) {
    return allocation->object.base + allocation->object.size;
}
