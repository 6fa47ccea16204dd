// array.h: CUDA arrays and mipmapped arrays, and copies that involve them.
//
// An array is one allocation of rows, level after level, so that it is copied and checked like any
// other memory. The program never learns its address.
#pragma once

#include "api/array/array_format.h"
#include "api/handle.h"
#include "api/memory/copy.h"

// clang-format off
#define TEXTURE_LIMITS(X) /* attribute, field of cudaDeviceProp, value */ \
    X(MaxTexture1DWidth, maxTexture1D, ARRAY_MAX_WIDTH) \
    X(MaxTexture1DMipmappedWidth, maxTexture1DMipmap, ARRAY_MAX_SIDE) \
    X(MaxTexture2DWidth, maxTexture2D[0], ARRAY_MAX_WIDTH) \
    X(MaxTexture2DHeight, maxTexture2D[1], ARRAY_MAX_HEIGHT) \
    X(MaxTexture2DMipmappedWidth, maxTexture2DMipmap[0], ARRAY_MAX_SIDE) \
    X(MaxTexture2DMipmappedHeight, maxTexture2DMipmap[1], ARRAY_MAX_SIDE) \
    X(MaxTexture2DLinearWidth, maxTexture2DLinear[0], ARRAY_MAX_WIDTH) \
    X(MaxTexture2DLinearHeight, maxTexture2DLinear[1], PITCHED_MAX_HEIGHT) \
    X(MaxTexture2DLinearPitch, maxTexture2DLinear[2], PITCHED_MAX_PITCH) \
    X(MaxTexture2DGatherWidth, maxTexture2DGather[0], ARRAY_MAX_SIDE) \
    X(MaxTexture2DGatherHeight, maxTexture2DGather[1], ARRAY_MAX_SIDE) \
    X(MaxTexture3DWidthAlt, maxTexture3DAlt[0], ARRAY_MAX_VOLUME_SIDE / 2) \
    X(MaxTexture3DHeightAlt, maxTexture3DAlt[1], ARRAY_MAX_VOLUME_SIDE / 2) \
    X(MaxTexture3DDepthAlt, maxTexture3DAlt[2], ARRAY_MAX_VOLUME_SIDE * 2) \
    X(MaxSurface1DWidth, maxSurface1D, ARRAY_MAX_SIDE) \
    X(MaxSurface2DWidth, maxSurface2D[0], ARRAY_MAX_WIDTH) \
    X(MaxSurface2DHeight, maxSurface2D[1], ARRAY_MAX_HEIGHT) \
    COMMON_LIMITS(X, Texture) COMMON_LIMITS(X, Surface)
#define COMMON_LIMITS(X, Kind) \
    X(Max##Kind##3DWidth, max##Kind##3D[0], ARRAY_MAX_VOLUME_SIDE) \
    X(Max##Kind##3DHeight, max##Kind##3D[1], ARRAY_MAX_VOLUME_SIDE) \
    X(Max##Kind##3DDepth, max##Kind##3D[2], ARRAY_MAX_VOLUME_SIDE) \
    X(Max##Kind##1DLayeredWidth, max##Kind##1DLayered[0], ARRAY_MAX_SIDE) \
    X(Max##Kind##1DLayeredLayers, max##Kind##1DLayered[1], ARRAY_MAX_LAYERS) \
    X(Max##Kind##2DLayeredWidth, max##Kind##2DLayered[0], ARRAY_MAX_SIDE) \
    X(Max##Kind##2DLayeredHeight, max##Kind##2DLayered[1], ARRAY_MAX_SIDE) \
    X(Max##Kind##2DLayeredLayers, max##Kind##2DLayered[2], ARRAY_MAX_LAYERS) \
    X(Max##Kind##CubemapWidth, max##Kind##Cubemap, ARRAY_MAX_SIDE) \
    X(Max##Kind##CubemapLayeredWidth, max##Kind##CubemapLayered[0], ARRAY_MAX_SIDE) \
    X(Max##Kind##CubemapLayeredLayers, max##Kind##CubemapLayered[1], ARRAY_MAX_LAYERS / CUBE_FACES * CUBE_FACES)
// clang-format on

enum {
    ARRAY_MAX_WIDTH = 1 << 17,
    ARRAY_MAX_HEIGHT = 1 << 16,
    ARRAY_MAX_SIDE = 1 << 15, // of one with levels, layers or faces, or for gathering
    ARRAY_MAX_VOLUME_SIDE = 1 << 14,
    ARRAY_MAX_LAYERS = 2048,
    PITCHED_MAX_HEIGHT = 65000,
    PITCHED_MAX_PITCH = (1 << 21) - 32,
    BUFFER_MAX_WIDTH = 1 << 30,
};

struct array_shape {
    struct array_format format;
    size_t size[3]; // as the program gives it: 0 for a dimension that is absent
    unsigned flags;
};

struct array {
    struct array_shape shape;
    const struct texel_grid *levels;
    unsigned level_count;
    void **level_handles; // of a mipmapped array
    bool is_level, is_freed;
};

// `kind` is HANDLE_ARRAY, with one level, or HANDLE_MIPMAP.
status array_create(enum handle_kind kind, struct array_shape shape, unsigned level_count,
                    void *handle_pointer);
status array_destroy(enum handle_kind kind, const void *handle);
status array_resolve(enum handle_kind kind, const void *handle, struct array **array);
status array_get_level(const void *mipmap, unsigned level, void *handle_pointer);

// `x` is in bytes.
struct array_place {
    const void *array;
    size_t x, y, z;
};

// The side of a copy that is a box of an array. Fails if the box leaves the array.
status array_side(struct array_place place, struct copy_shape shape, struct copy_side *side);

// Turn the parameters of a three-dimensional copy, with or without arrays, into its two sides.
status array_copy_3d(const struct cudaMemcpy3DParms *p, struct copy_side *to,
                     struct copy_side *from, struct copy_shape *shape);
status array_driver_copy(const CUDA_MEMCPY3D *p, struct copy_side *to, struct copy_side *from,
                         struct copy_shape *shape);
