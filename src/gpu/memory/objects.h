// objects.h: what a pointer is held to: a region where there is a pool, and elsewhere an
// allocation. Callers hold the engine's lock.
#pragma once

#include "gpu/memory/allocations.h"

// For a graph's kernel that was not seen being captured. Captured pools then count as one object.
enum { UNKNOWN_TIME = 0 };

void objects_watch_libraries(void);
struct object *find_allocation(uint64_t address); // live or freed, or NULL

// NVIDIA's libraries can get memory from the driver by ways that we do not see. Returns whether the
// driver knows the address, and we did not.
bool objects_adopt(uint64_t address, struct gpu_context *context);

struct bounds bounds_of_pointer(uint64_t pointer, uint64_t time);

struct live_object {
    uint64_t base, size;
    uint64_t room; // with its padding; 0 if there is no such object
    bool is_region;
};

// The one that has the address in its room.
struct live_object live_object_at(uint64_t address, uint64_t time);
// For a report: the object, live or freed, that the address is in or near. NULL if there is none.
const struct object *object_near(uint64_t address, uint64_t time, struct object *copy);

// An object as tables list it.
struct table_piece {
    struct range range; // empty if there is none
    bool is_open;       // it may be several objects
};

// The first in the allocation, which may be NULL, that ends above the address.
struct table_piece table_piece_in(const struct gpu_allocation *allocation, uint64_t address);
