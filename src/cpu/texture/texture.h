// texture.h: texture and surface objects, as kernels see them.
// A texture is immutable once added.
#pragma once

#include "cpu/memory/memory.h"
#include "ptx/isa.h"

#include <stdatomic.h>

enum { MAX_LEVELS = 18, MAX_CHANNELS = 4, CUBE_FACES = 6 };

struct texel_format {
    enum ptx_type type; // of each channel
    unsigned channels;
};

// One level of an array, or a view of linear memory. A slice is a plane, a layer or a cube's face.
struct texel_grid {
    uint64_t address, pitch;
    uint32_t size[3]; // in texels, rows and slices; each at least 1, unless the view is empty
};

enum address_mode { ADDRESS_WRAP, ADDRESS_CLAMP, ADDRESS_MIRROR, ADDRESS_BORDER }; // as in the API

struct sampler {
    enum address_mode modes[3];
    bool normalises_coordinates, scales_integers, is_srgb, is_seamless;
    bool filters, blends_levels, blends_exactly;
    float bias, lowest_level, highest_level;
    uint32_t border[MAX_CHANNELS];
};

struct texture {
    struct texel_format format;
    unsigned dimensions; // without layers and faces
    bool is_surface, is_buffer, is_layered, is_cubemap, is_mipmapped;
    struct sampler sampler;
    unsigned level_count;
    const struct texel_grid *levels;
    const struct host_stack *created, *destroyed;
    atomic_bool is_destroyed;
};

// Takes over a texture from malloc, and returns its handle; 0 when handles run out. Only one thread
// may add or retire at a time, and no kernel may be executing.
uint64_t texture_add(struct texture *texture);
// Marks it as destroyed. The record stays for a long while, to explain later uses.
void texture_retire(uint64_t handle);
// NULL if there is none, live or lately destroyed.
struct texture *texture_find(uint64_t handle);

static inline unsigned texel_bytes(struct texel_format format) {
    return ptx_bytes(format.type) * format.channels;
}

static inline uint64_t texel_row(const struct texel_grid *grid, uint64_t y, uint64_t slice) {
    return grid->address + (slice * grid->size[1] + y) * grid->pitch;
}
