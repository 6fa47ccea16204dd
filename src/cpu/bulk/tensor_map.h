// tensor_map.h: the 128 bytes that describe a tensor and the box that a copy takes from it.
//
// The fields lie where the code that ptxas makes of tensormap.replace puts them. So a map from a
// real driver serves a launch that is handed over, and a kernel can build one from zeros.
#pragma once

#include "ptx/isa.h"

enum { TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 64, MAX_TENSOR_RANK = 5 };

struct tensor_map {
    uint64_t address;
    unsigned rank;
    enum ptx_type type;
    bool flushes, rounds_to_tf32, fills_with_nan, is_im2col;
    unsigned interleave, swizzle; // in bytes; 0 for none
    unsigned promotion;
    uint64_t sizes[MAX_TENSOR_RANK];
    uint64_t strides[MAX_TENSOR_RANK]; // in bytes; the first is that of an element or a slice
    uint32_t box[MAX_TENSOR_RANK];     // for im2col, the channels and the pixels
    uint32_t steps[MAX_TENSOR_RANK];
    int32_t lower[MAX_TENSOR_RANK], upper[MAX_TENSOR_RANK]; // im2col's corners, by dimension
};

struct tensor_map tensor_map_decode(const uint8_t bytes[TENSOR_MAP_BYTES]);
void tensor_map_encode(const struct tensor_map *map, uint8_t bytes[TENSOR_MAP_BYTES]);

// Does what tensormap.replace does. Returns false if the engine has no such value.
bool tensor_map_replace(uint8_t bytes[TENSOR_MAP_BYTES], enum ptx_qualifier field, unsigned index,
                        uint64_t value);

// The bits that each of im2col's corners has.
static inline unsigned tensor_corner_bits(unsigned rank) {
    return 16 / (MAX(rank, 3) - 2);
}

// How many elements a copy takes along a dimension of a tiled map.
static inline uint32_t tensor_box_count(const struct tensor_map *map, unsigned dimension) {
    if (map->interleave && dimension + 2 == map->rank)
        return 1; // one slice of channels
    uint32_t step = dimension || map->interleave ? map->steps[dimension] : 1;
    return (map->box[dimension] + step - 1) / step;
}
