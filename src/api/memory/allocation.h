// allocation.h: allocating, freeing and asking about memory from the host.
#pragma once

#include "api/call.h"

#define KIND_BIT(kind) (1U << OBJECT_##kind)

// What the API keeps about a live object that it made.
struct allocation {
    CUcontext context;
    uint64_t id;
    struct pool *pool;
    bool is_graphs;           // a graph's node allocates it anew at each launch
    bool synchronises_copies; // only remembered
    uint32_t peers;           // that such a node gives access to
    struct granule *granules; // of a reserved range
};

status allocation_check_room(int device, enum object_kind kind, size_t size);
// Counts memory as taken from the device, or as given back.
void allocation_count(int device, int64_t bytes);
status allocation_memory_info(size_t *free_bytes, size_t *total_bytes);

// These leave it to the caller to tell the checkers. The size is not 0.
status allocation_create_on(int device, enum object_kind kind, size_t size, struct object **object);
status allocation_reserve(size_t size, struct object **object);

status allocation_create(enum object_kind kind, size_t size, void *pointer_to_pointer);
status allocation_create_pinned(size_t size, unsigned flags, void **pointer);
status allocation_create_managed(size_t size, unsigned flags, void *pointer_to_pointer);
status allocation_create_pitched(size_t width, size_t height, size_t *pitch,
                                 void *pointer_to_pointer);

// `kinds` is the set of KIND_BIT that the entry point may free.
status allocation_free(uint64_t address, unsigned kinds);
bool allocation_can_free(uint64_t address, unsigned kinds);
status allocation_fail_to_free(uint64_t address);
void allocation_report_bad_free(uint64_t address, const char *function,
                                const struct host_stack *stack);
void allocation_release(struct object *object, const struct host_stack *stack);
// All that a context of the device allocated, or if that is NULL, all that any did.
void allocation_free_all(int device, CUcontext context, bool reports_leaks);
// A free that failed only because it came after shutdown is not also a leak.
void allocation_excuse(uint64_t address);

// A graph's allocation is dormant until its node runs, and again once it is freed.
void allocation_join_graph(struct object *object, struct pool *pool, uint32_t peers);
void allocation_wake(struct object *object);
void allocation_leave_graph(struct object *object);

static inline bool allocation_is_dormant(const struct object *object) {
    return object && object->is_freed && object->allocation;
}

static inline bool allocation_is_reserved(const struct object *object) {
    return object->allocation && object->allocation->granules;
}

status allocation_register(void *host, size_t size, unsigned flags);
status allocation_unregister(void *host);

// The live object that holds the address, or NULL.
struct object *allocation_at(uint64_t address);
status allocation_device_pointer(void *host, void *pointer_to_pointer);
status allocation_host_flags(void *host, unsigned *flags);
status allocation_require_managed(uint64_t address, size_t size);
