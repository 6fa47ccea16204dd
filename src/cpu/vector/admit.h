// admit.h: checks a warp's access at once, if all its lanes lie soundly in one object.
#pragma once

#include "cpu/memory/access.h"
#include "cpu/vector/lanes.h"

// What the decoder knows of an access. The first three are to one word: in device memory by its
// address or by its index in an array of words, or in shared memory.
enum known { GLOBAL_WORD, INDEXED_WORD, SHARED_WORD, NOTHING };

static const uint32_t SIGN = UINT32_C(1) << 31;

// Where the lanes are. Those that do not run are given the first one's offset.
struct reach {
    struct place place;
    uint64_t window; // the offsets are from here
    vector offsets[ROW_VECTORS];
    uint32_t first, middle, step; // of lanes 0 and 16, and from each lane to the next
    bool is_in_halves;            // all the lanes run, and those three say where each is
};

// Finds the object, unless the instruction may not use it or it needs the general handler.
INLINE struct place find_place(const struct op *op, const struct warp *warp, enum known known,
                               uint64_t address) {
    if (known == SHARED_WORD)
        return place_in_shared(warp, address);
    if (known != NOTHING)
        return LIKELY(IN_WINDOW(address, ALLOCATION) && !memory_find_mirrored)
                   ? place_of(warp, address)
                   : (struct place){0};
    struct place place = place_of(warp, address);
    return place.object && space_holds(op->space, place.object) ? place : (struct place){0};
}

// Whether no lane's pointer can have come from an object other than this one.
INLINE bool origins_agree(const struct op *op, const struct warp *warp, enum known known,
                          struct place place, unsigned lead) {
    if (!(op->flags & OP_HAS_ORIGIN))
        return true;
    const uint64_t *origins = SOURCE(uint64_t, SOURCE_ORIGIN);
    // In the flat layout, a shared variable's end is the next one's start.
    uint64_t size = place.object->size -
                    (known == NOTHING ? object_is_shared(place.object) : known == SHARED_WORD);
    if (LIKELY(op->flags & OP_UNIFORM_ORIGIN))
        return LIKELY(origins[lead] - place.base <= size) || !is_device_address(origins[lead]);
    int32_t foreign[WARP_SIZE];
    ALL_LANES_AT_ONCE(lane)
        foreign[lane] =
            (origins[lane] - place.base > size) & is_device_address(origins[lane]) ? -1 : 0;
    return !(lanes_flagged(foreign) & warp->mask);
}

// These two fill in the offsets, given the lead's. A lane's `strays` has its sign set if 32 bits
// cannot tell where it is.
INLINE void measure_indices(const struct op *op, const uint32_t *indices, unsigned lead,
                            uint32_t scale, struct reach *reach, vector *strays) {
    uint32_t flip = op->index_is_signed ? 0 : SIGN, first = indices[lead] ^ flip;
    uint32_t farthest = UINT32_C(1) << (__builtin_clz(scale) - 1);
    EACH_VECTOR(i) {
        vector index = ((const vector *)indices)[i] ^ flip, distance = index - first;
        vector overflow = (index ^ first) & (index ^ distance);
        strays[i] = (overflow | (farthest + distance) | (farthest - distance)) & SIGN;
        reach->offsets[i] = reach->first + distance * scale;
    }
    reach->step = (indices[1] - indices[0]) * scale;
    reach->middle = reach->first + (indices[HALF_WARP] - indices[0]) * scale;
}

INLINE void measure_addresses(const uint64_t *addresses, unsigned lead, struct reach *reach,
                              vector *strays) {
    typedef uint64_t wide_vector
        __attribute__((vector_size(2 * VECTOR_BYTES), aligned(8), may_alias));
    uint64_t origin = addresses[lead] - reach->first;
    EACH_VECTOR(i) {
        wide_vector wide = ((const wide_vector *)addresses)[i];
        vector low = __builtin_convertvector(wide, vector),
               high = __builtin_convertvector(wide >> 32, vector);
        reach->offsets[i] = low - (uint32_t)origin;
        high -= (uint32_t)(origin >> 32) - (vector)(low < (uint32_t)origin);
        strays[i] = (high | -high) & SIGN;
    }
    reach->step = (uint32_t)(addresses[1] - addresses[0]);
    reach->middle = (uint32_t)(addresses[HALF_WARP] - origin);
}

INLINE bool is_in_halves(const struct reach *reach) {
    static const uint32_t PLACES[HALF_WARP] = {0, 1, 2,  3,  4,  5,  6,  7,
                                               8, 9, 10, 11, 12, 13, 14, 15};
    vector strays = {0};
    EACH_VECTOR(i)
        strays |= (reach->offsets[i] - (i < ROW_VECTORS / 2 ? reach->first : reach->middle)) ^
                  ((const vector *)PLACES)[i % (ROW_VECTORS / 2)] * reach->step;
    return !any_lane_has(strays, UINT32_MAX);
}

INLINE bool admit(const struct op *op, const struct warp *warp, uint8_t effects, enum known known,
                  uint32_t lanes, struct reach *reach) {
    const uint32_t *narrow = SOURCE(uint32_t, SOURCE_ADDRESS);
    const uint64_t *wide = SOURCE(uint64_t, SOURCE_ADDRESS);
    unsigned lead = first_lane(lanes);
    uint32_t size = known == NOTHING ? op->size : 4;
    uint32_t scale = known == NOTHING ? op->index_scale : known == INDEXED_WORD ? 4 : 0;
    uint64_t address =
        known == SHARED_WORD   ? SHARED_WINDOW + (uint32_t)(narrow[lead] + op->offset)
        : known == GLOBAL_WORD ? wide[lead] + (uint64_t)op->offset
        : scale ? indexed_address(op, SOURCE(uint64_t, SOURCE_ORIGIN)[lead], narrow[lead], scale)
                : generic_address(op, warp, lead);
    struct place place = reach->place = find_place(op, warp, known, address);
    if (UNLIKELY(!place.object))
        return false;
    // Offsets have 31 bits, so those in a larger object start 1 to 2 GiB before the lead.
    uint64_t start = address - place.base, room = place.object->accessible;
    reach->window = 0;
    if (known == NOTHING && room > SIGN && start < room) {
        reach->window = start >> 30 ? ((start >> 30) - 1) << 30 : 0;
        room = MIN(room - reach->window, SIGN);
    }
    if (UNLIKELY(room - size >= SIGN || start - reach->window >= SIGN ||
                 (place.base & (size - 1)) ||
                 ((effects & EFFECT_WRITE) && is_read_only(place.object)) ||
                 !origins_agree(op, warp, known, place, lead)))
        return false;
    vector strays[ROW_VECTORS] = {0}, all = {0};
    uint32_t last = (uint32_t)(room - size) & ~(size - 1);
    reach->first = (uint32_t)(start - reach->window);
    if (scale) {
        measure_indices(op, narrow, lead, scale, reach, strays);
    } else if (known == NOTHING ? op->source_widths[SOURCE_ADDRESS] == WIDTH_64
                                : known == GLOBAL_WORD) {
        measure_addresses(wide, lead, reach, strays);
    } else {
        EACH_VECTOR(i)
            reach->offsets[i] = ((const vector *)narrow)[i] + (reach->first - narrow[lead]);
        reach->step = narrow[1] - narrow[0];
        reach->middle = reach->first + (narrow[HALF_WARP] - narrow[0]);
    }
    EACH_VECTOR(i) {
        vector runs = lanes == ALL_LANES ? ~(vector){0} : lanes_in_vector(lanes, i);
        reach->offsets[i] = reach->first ^ ((reach->first ^ reach->offsets[i]) & runs);
        all |= (strays[i] & runs) | reach->offsets[i] | (last - reach->offsets[i]);
    }
    if (UNLIKELY(any_lane_has(all, SIGN | (size - 1))))
        return false;
    reach->is_in_halves = lanes == ALL_LANES && is_in_halves(reach);
    return true;
}

INLINE void copy_offsets(uint32_t *offsets, const struct reach *reach) {
    EACH_VECTOR(i)
        ((vector *)offsets)[i] = reach->offsets[i];
}

INLINE bool follows_step(const struct reach *reach, uint32_t step) {
    return reach->is_in_halves && reach->step == step &&
           reach->middle == reach->first + HALF_WARP * step;
}

INLINE void describe(const struct op *op, struct warp *warp, uint8_t effects, uint8_t size,
                     const struct reach *reach, struct access *access) {
    copy_offsets(access->offsets, reach);
    access->warp = warp;
    access->op = op;
    access->object = reach->place.object;
    access->frame = reach->place.frame;
    access->data = reach->window ? reach->place.data + reach->window : reach->place.data;
    access->start = reach->place.object->offset + reach->window;
    access->lanes = warp->mask;
    access->size = size;
    access->effects = effects;
    access->is_in_halves = reach->is_in_halves;
    access->is_contiguous = follows_step(reach, size);
    access->is_uniform = follows_step(reach, 0);
    access->channel_size = 0;
}
