// memory.h: the objects that kernels can access, and the allocator of global memory.
// Looking up is safe at any time; the other calls lock, so they may run concurrently.
#pragma once

#include "base/alloc.h"
#include "cpu/memory/address.h"

enum object_kind {
    OBJECT_DEVICE,
    OBJECT_MANAGED,
    OBJECT_PINNED,
    OBJECT_REGISTERED, // the program's own memory, made visible to the device
    OBJECT_ARRAY,      // texels, which only copies, textures and surfaces reach
    OBJECT_HEAP,       // from malloc in device code
    OBJECT_VARIABLE,
    OBJECT_MANAGED_VARIABLE,
    OBJECT_CONSTANT,
    OBJECT_WORKSPACE, // ours, for grid-wide barriers
    OBJECT_TENSOR,    // a region in PyTorch's cache, which only reports speak of
    OBJECT_SHARED,    // this and the rest have a copy per block, thread or launch
    OBJECT_DYNAMIC_SHARED,
    OBJECT_RESERVED_SHARED,
    OBJECT_LOCAL,
    OBJECT_FRAME, // all of a function's locals, where the one that is meant is not known
    OBJECT_CALL_PARAMETER,
    OBJECT_PARAMETER,
};

// Where something was done: in host code, or in device code.
struct provenance {
    const struct host_stack *host;
    const struct site *device;
};

struct object {
    uint64_t base;       // for locals, only the low bits: each call gives them a new address
    uint64_t accessible; // the size while it is live, then 0
    uint8_t *data;       // the engine's view of global memory
    uint64_t offset;     // of the others, in the block's, frame's or launch's storage
    uint64_t size;
    enum object_kind kind;
    bool is_freed;
    bool is_read_only;             // as it was registered
    bool was_unmapped;             // while it was registered
    bool is_shown;                 // see memory_shows_device
    bool is_dense;                 // see memory_expect_use
    bool is_cache;                 // of a library, which keeps it until the process ends
    uint8_t host_flags;            // that pinned memory was allocated with
    uint8_t device;                // that it was allocated on
    uint8_t header;                // bytes in front that are a library's, which reports leave out
    uint32_t verified;             // see host_ranges.h
    struct allocation *allocation; // kept by the API
    const char *name;              // mangled; NULL if it has none
    struct provenance allocated, freed;
    // Kept by the checkers.
    struct definedness *definedness;
    struct history *history;
    struct object *next_freed;
};

static inline bool object_is_global(const struct object *object) {
    return object->kind < OBJECT_SHARED;
}

static inline bool object_is_shared(const struct object *object) {
    return object->kind >= OBJECT_SHARED && object->kind <= OBJECT_RESERVED_SHARED;
}

static inline bool object_is_in_frame(const struct object *object) {
    return object->kind >= OBJECT_LOCAL && object->kind <= OBJECT_CALL_PARAMETER;
}

static inline bool object_is_host_visible(const struct object *object) {
    return (object->kind >= OBJECT_MANAGED && object->kind <= OBJECT_REGISTERED) ||
           object->kind == OBJECT_MANAGED_VARIABLE;
}

extern struct object *memory_slots[SLOT_COUNT(ALLOCATION)];
struct object *memory_find_elsewhere(uint64_t address);

// Lets the engine run on a copy of another device's memory. `find` is asked first about every
// address, perhaps by several workers at once. Call before anything is allocated.
void memory_use_mirror(struct object *(*find)(uint64_t address));
extern struct object *(*memory_find_mirrored)(uint64_t address);

// The global object, live or freed, that the address is in or near; NULL if there is none.
static inline struct object *memory_find(uint64_t address) {
    struct object *mirrored = UNLIKELY(memory_find_mirrored) ? memory_find_mirrored(address) : NULL;
    if (mirrored)
        return mirrored;
    if (LIKELY(IN_WINDOW(address, ALLOCATION)))
        return memory_slots[SLOT_OF(address, ALLOCATION)];
    return memory_find_elsewhere(address);
}

// Return NULL when memory or addresses run out. New memory is zero.
struct object *memory_allocate(enum object_kind kind, uint64_t size);
// About so many of its bytes are soon to be used. Huge pages make that faster, but would waste
// memory on an object that is used here and there.
void memory_expect_use(struct object *object, uint64_t bytes);
// Makes the next object in this address's window take its slot, or the first free one after it.
void memory_skip_to(uint64_t address);
// Whether the program's own memory is there, and allows the access.
bool memory_can_register(const void *host, uint64_t size, bool is_read_only);
struct object *memory_register(void *host, uint64_t size);
// The program has had a chance to unmap registered memory. No kernel may be executing.
void memory_doubt_host_ranges(void);
struct object *memory_find_registered(uint64_t address, uint64_t size); // any that overlaps

// Returns false if it was already freed. The record stays for a long while, to explain later uses.
bool memory_free(struct object *object, struct provenance where);

// Makes an object count as freed, or as live again, while it keeps its address and storage.
void memory_set_dormant(struct object *object, bool is_dormant, struct provenance where);

// Gives back the storage of freed objects. No kernel may be executing.
void memory_reclaim(void);
uint64_t memory_reclaimable(void);
// Called by memory_reclaim for each object, to drop what the checkers keep.
extern void (*memory_on_reclaim)(struct object *object);

// Two views of the same pages, so that the host's, at `base`, can be protected while the engine
// uses the one returned. NULL on failure.
uint8_t *memory_map_twice(uint64_t base, uint64_t size);

// For a debugger: if set before the first allocation, device memory is mapped at its own addresses
// too. The host can touch it there only while it is open.
extern bool memory_shows_device;
void memory_open_to_host(bool is_open);

uint64_t memory_in_use(enum object_kind kind);
// The visitor may free the object.
void memory_visit_live(void (*visit)(struct object *object, void *context), void *context);
