// fetch.h: the instructions on textures and surfaces.
//
// The manuals leave the precision of filtering open. What is here was fitted to an H100's results,
// and tests/conformance holds it to them.
#pragma once

#include "cpu/memory/access.h"
#include "cpu/texture/texture.h"

enum { TEXEL_GUARD_BITS = 4 }; // below the precision of the largest that is filtered
enum { WEIGHT_BITS = 8, FULL_WEIGHT = 1 << WEIGHT_BITS, TAPS_PER_PLANE = 4, MAX_TAPS = 16 };

// What an instruction's word such as .a2d says of its coordinates.
struct geometry {
    unsigned axes; // coordinates after the layer
    bool is_layered, is_cubemap;
};
struct geometry geometry_of(const struct ptx_insn *insn);

// One lane's operands. Coordinates are floats' bits, or integers.
struct fetch {
    const struct texture *texture;
    struct geometry geometry;
    bool has_integers, gathers, has_level, has_gradients;
    uint32_t layer, coordinates[3];
    int32_t offsets[3];
    float level, gradients[2][3];
};

// The texels that a fetch combines: for each level and then each plane, four with x varying first.
struct footprint {
    uint32_t taps;    // a bit for each that is read
    uint32_t borders; // those of them that lie outside the texture
    uint64_t addresses[MAX_TAPS];
    uint16_t weights[MAX_TAPS];
};
void texture_footprint(const struct fetch *fetch, struct footprint *footprint);

// A normalised coordinate is cut to this many steps; to more in a larger texture.
static inline double texture_steps(const struct texture *texture, const struct texel_grid *grid) {
    uint32_t longest = MAX(grid->size[0], grid->size[1]);
    if (texture->dimensions == 3)
        longest = MAX(longest, 4 * grid->size[2]);
    return longest > 1 << 16 ? 0x1p23 : longest > 1 << 13 ? 0x1p22 : 0x1p21;
}

static inline unsigned weight_share(unsigned weight, unsigned fraction) {
    return (weight * fraction + FULL_WEIGHT / 2) >> WEIGHT_BITS;
}

// A channel as the texture stores it; the border's is its colour in the texture's format.
uint32_t texture_border(const struct texture *texture, unsigned channel);
// A channel as a kernel receives it: from one texel, or filtered from the footprint's.
uint32_t texture_convert(const struct texture *texture, unsigned channel, uint32_t stored);
uint32_t texture_blend(const struct texture *texture, unsigned channel,
                       const struct footprint *footprint, const uint32_t stored[MAX_TAPS]);

bool texture_suits(const struct ptx_insn *insn, const struct texture *texture);
// Splits off those of `*lanes` whose first source is the same handle as the first lane's, and
// returns its texture. If the instruction cannot use that, reports a fault and returns NULL.
const struct texture *texture_of_lanes(const struct op *op, struct warp *warp, uint32_t *lanes);

// Both are wide. A fetch's sources are the handle, the layer if there is one, the coordinates, the
// level or the gradients, and the offsets.
op_handler exec_texture_fetch, exec_texture_query;
// Gives each lane's address, or 0 if it has none; the access then runs op->inner for the others.
op_handler exec_surface_address, exec_surface_access;
