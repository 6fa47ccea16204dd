// regions.h: the objects inside allocations, such as the tensors in PyTorch's cache.
//
// A pool is a range of an allocation in which only regions may be used. The host frees and reuses a
// region long before the work that it submitted has run, so every change has a time, and a launch
// is held to the regions as they were when it was made or captured. Callers hold the engine's lock.
#pragma once

#include "base/ordered.h"
#include "cpu/memory/memory.h"

struct region_pool {
    struct range range;
    bool is_librarys; // rather than the program's own, which annotates it
    bool is_captured; // a graph uses regions of it that the host has since freed
};

struct region {
    struct object object; // as reports describe it; it has no data
    uint64_t room;        // its size, with the padding that no other region can have
    int64_t waste;        // what that padding costs its allocator
    uint64_t born, died;
    bool is_captured;
};

// Grows with each change, and is even. Work that is being captured takes the odd time after it. No
// time is 0.
extern uint64_t regions_time;
// The time of the launch that the CPU engine is running, or else 0.
extern uint64_t regions_launch_time;

// Joins any pools that it overlaps.
void regions_add_pool(struct range range, bool is_librarys);
// The memory has gone, and so have the pools and regions in it.
void regions_forget(struct range range, const struct host_stack *stack);
// Frees whatever is in its way, and so does regions_free. It must lie in a pool.
struct region *regions_add(struct region region);
// Returns the range, widened to take in the regions that reached beyond it.
struct range regions_free(struct range range, const struct host_stack *stack);

bool regions_have_pools(void);
const struct region_pool *pool_at(uint64_t address);
// A graph's pool has bounds only for captured work. For other work, PyTorch makes tensors there
// without its allocator.
const struct region_pool *pool_with_bounds(uint64_t address, uint64_t time);
// The region that had the address in its room at that time; NULL if there was none.
struct region *region_at(uint64_t address, uint64_t time);
// Failing that, the one that had it last, or the nearest. Returns false if the address is in no
// pool, or in one that never had a region. The copy is freed only if it was at that time.
bool region_near(uint64_t address, uint64_t time, struct object *copy);
// For a report: the region at an offset in an object, or else all that follows its header.
const struct object *region_or_object(const struct object *object, uint64_t offset,
                                      struct object *copy);

// What kernels may use of an allocation: its live regions, and whatever is in no pool. A captured
// pool is one piece. This gives the first piece that ends above the address, or an empty range.
struct range regions_next_piece(struct range allocation, uint64_t address, bool *is_pool);
