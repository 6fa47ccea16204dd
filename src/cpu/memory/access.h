// access.h: turns lanes' addresses into accesses to objects, or into faults.
// Nothing reaches memory except through here, so no pointer can harm the engine or the host.
#pragma once

#include "cpu/exec/warp.h"
#include "cpu/memory/shared_layout.h"

// An object as one lane sees it.
struct place {
    struct object *object;
    uint64_t base;
    uint8_t *data;       // unless it is local
    struct frame *frame; // if it is
};

struct place place_in_frames(const struct warp *warp, uint64_t address);

static inline struct place place_in_shared(const struct warp *warp, uint64_t address) {
    struct launch *launch = warp->launch;
    uint64_t slot = SLOT_OF(address, SHARED);
    struct object *object = UNLIKELY(launch->flat_shared) ? flat_object_at(launch, address)
                            : slot == SHARED_SLOT_DYNAMIC ? &launch->dynamic_shared
                            : slot < launch->kernel->module->shared_slots
                                ? launch->kernel->shared[slot]
                                : NULL;
    return object ? (struct place){object, object->base, warp->block->shared + object->offset, NULL}
                  : (struct place){0};
}

// The object that a generic address is in or near; no object if there is none.
static inline struct place place_of(const struct warp *warp, uint64_t address) {
    if (!IN_WINDOW(address, ALLOCATION)) {
        if (IN_WINDOW(address, SHARED))
            return place_in_shared(warp, address);
        if (IN_WINDOW(address, LOCAL) || IN_WINDOW(address, PARAMETER))
            return place_in_frames(warp, address);
    }
    struct object *object = memory_find(address);
    return object ? (struct place){object, object->base, object->data, NULL} : (struct place){0};
}

static inline bool space_holds(enum ptx_space space, const struct object *object) {
    switch (space) {
    case SPACE_SHARED: return object_is_shared(object);
    case SPACE_LOCAL: return object_is_in_frame(object);
    case SPACE_PARAM: return object_is_in_frame(object) || object->kind == OBJECT_PARAMETER;
    case SPACE_GENERIC: return true;
    default: return object_is_global(object) || object->kind == OBJECT_PARAMETER;
    }
}

static inline bool is_read_only(const struct object *object) {
    return object->kind == OBJECT_CONSTANT || object->kind == OBJECT_PARAMETER ||
           object->is_read_only;
}

static inline uint64_t indexed_address(const struct op *op, uint64_t origin, uint32_t index,
                                       uint32_t scale) {
    return origin + (op->index_is_signed ? (uint64_t)(int32_t)index : index) * scale +
           (uint64_t)op->offset;
}

static inline uint64_t generic_address(const struct op *op, const struct warp *warp,
                                       unsigned lane) {
    if (op->index_scale)
        return indexed_address(
            op, ((const uint64_t *)(warp->rows + op->sources[SOURCE_ORIGIN]))[lane],
            ((const uint32_t *)(warp->rows + op->sources[SOURCE_ADDRESS]))[lane], op->index_scale);
    uint64_t address = op_source(op, warp->rows, SOURCE_ADDRESS, lane) + (uint64_t)op->offset;
    return op->space == SPACE_SHARED ? SHARED_WINDOW + (uint32_t)address : address;
}

// Moves the data of an access that has passed its checks.
typedef void access_transfer(const struct access *access);

static inline void access_perform(const struct access *access, access_transfer *transfer) {
    struct warp *warp = access->warp;
    if ((access->effects & (EFFECT_READ | EFFECT_WRITE)) == EFFECT_WRITE &&
        object_is_global(access->object))
        warp->block->wrote_global = true;
    if (LIKELY(!warp->launch->watches_memory)) {
        transfer(access);
        return;
    }
    notify_access(warp->launch->before_access, access);
    transfer(access);
    notify_access(warp->launch->after_access, access);
}

// Checks the op's address for each lane alone. Lanes that fault are skipped, and load zero.
void access_each_lane(struct warp *warp, const struct op *op, uint32_t lanes, uint8_t size,
                      uint8_t effects, access_transfer *transfer);

static inline uint64_t origin_of_lane(const struct op *op, const struct warp *warp, unsigned lane) {
    return op->flags & OP_HAS_ORIGIN ? op_source(op, warp->rows, SOURCE_ORIGIN, lane) : 0;
}

// Checks a run of bytes for a lane. If that faults, it is reported and the place has no object.
struct extent {
    uint64_t address, origin, size, alignment;
};
struct place access_admit(struct warp *warp, const struct op *op, unsigned lane,
                          struct extent extent, uint8_t effects);

// Points an access at bytes that have been admitted.
static inline void access_aim(struct access *access, struct place place, uint64_t address,
                              uint8_t size) {
    uint64_t offset = address - place.base, window = offset >> 31 << 31;
    access->object = place.object;
    access->data = place.data + window;
    access->start = place.object->offset + window;
    access->offsets[first_lane(access->lanes)] = (uint32_t)(offset - window);
    access->size = size;
}

// The new value of a cell under one of the operations from AND to CAS.
uint64_t atomic_updated(enum ptx_modifier operation, enum ptx_type type, bool flushes, uint64_t old,
                        uint64_t b, uint64_t c);

// Reads a texel for each of the request's lanes, at addresses that the engine has worked out.
// Lanes that fault read zero.
enum { LARGEST_TEXEL = 16 };
void access_gather(struct access *request, const uint64_t addresses[WARP_SIZE],
                   uint8_t texels[WARP_SIZE][LARGEST_TEXEL]);

// Plain transfers for any size, object and lanes. The vector handlers cover the common cases.
access_transfer transfer_load, transfer_store, transfer_atomic, transfer_nothing;

void access_loaded_bytes(const struct access *access, unsigned lane, uint8_t *bytes);

static inline bool access_loads_one_word(const struct access *access) {
    return access->size == 4 && access->op->result_widths[0] == WIDTH_32 &&
           access->op->size == access->op->element_size;
}

// Reads for the engine's own use, on behalf of a lane. A fault is reported and gives false.
bool access_read(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                 void *bytes, uint8_t size);

// Likewise writes a value that counts as meaningful. `size` is 4 or 8, and `op` is a builtin call.
bool access_write(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                  const void *bytes, uint8_t size);

// Sources: address, origin, and the predicate under which a speculative load's value was used.
op_handler exec_confirm_load;
op_handler exec_fence, exec_local_address;
op_handler exec_widen_local_address; // from its low 32 bits
