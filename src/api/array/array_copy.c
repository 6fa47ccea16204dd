// The sides of copies that may involve arrays.
#include "api/array/array.h"

static bool overruns(size_t start, size_t length, size_t limit) {
    return length > limit || start > limit - length;
}

status array_side(struct array_place place, struct copy_shape shape, struct copy_side *side) {
    struct array *array = NULL;
    TRY(array_resolve(HANDLE_ARRAY, place.array, &array));
    const struct texel_grid *grid = array->levels;
    size_t width = (size_t)grid->size[0] * texel_bytes(array->shape.format.texel);
    *side = (struct copy_side){texel_row(grid, place.y, place.z) + place.x, grid->pitch,
                               grid->pitch * grid->size[1], true};
    if (!shape.width || !shape.height || !shape.depth ||
        !(overruns(place.x, shape.width, width) || overruns(place.y, shape.height, grid->size[1]) ||
          overruns(place.z, shape.depth, grid->size[2])))
        return cudaSuccess;
    call_concerns(memory_find(grid->address));
    return call_fail(cudaErrorInvalidValue,
                     "a box of %s bytes by %zu by %zu at (%zu, %zu, %zu) leaves an array of %s "
                     "bytes by %u by %u",
                     GROUPED(shape.width), shape.height, shape.depth, place.x, place.y, place.z,
                     GROUPED(width), grid->size[1], grid->size[2]);
}

struct runtime_side {
    const char *role;
    cudaArray_t array;
    struct cudaPitchedPtr block;
    struct cudaPos at;
    bool is_device, is_host; // as the copy's direction says
};

// Sets the unit of the copy's width, which is a byte unless there is an array.
static status find_unit(const struct runtime_side *side, size_t *unit) {
    struct array *array = NULL;
    if (!side->array)
        return cudaSuccess;
    if (side->block.ptr || side->is_host)
        return call_fail(cudaErrorInvalidValue, "the %s is an array, but %s", side->role,
                         side->block.ptr ? "has a pointer too"
                                         : "the direction puts it on the host");
    TRY(array_resolve(HANDLE_ARRAY, side->array, &array));
    size_t own = texel_bytes(array->shape.format.texel);
    if (*unit && *unit != own)
        return call_fail(cudaErrorInvalidValue, "the arrays have texels of %zu and of %zu bytes",
                         *unit, own);
    *unit = own;
    return cudaSuccess;
}

static status from_runtime(const struct runtime_side *given, size_t unit, struct copy_shape shape,
                           struct copy_side *side) {
    struct array_place place = {given->array, given->at.x, given->at.y, given->at.z};
    if (given->array) {
        place.x = MIN(place.x, UINT32_MAX) * unit;
        return array_side(place, shape, side);
    }
    *side = copy_pitched((uint64_t)given->block.ptr, given->block.pitch, given->block.ysize,
                         (struct copy_shape){place.x, place.y, place.z}, given->is_device);
    if (unit && shape.width > side->pitch)
        return call_fail(
            cudaErrorInvalidValue,
            "the %s's pitch of %s bytes is less than the width, which counts texels of "
            "%zu bytes",
            given->role, GROUPED(side->pitch), unit);
    if (shape.width && shape.depth > 1 && shape.height > given->block.ysize)
        return call_fail(cudaErrorInvalidPitchValue,
                         "the %s has %s rows in a slice, fewer than the height of %s", given->role,
                         GROUPED(given->block.ysize), GROUPED(shape.height));
    return cudaSuccess;
}

status array_copy_3d(const struct cudaMemcpy3DParms *p, struct copy_side *to,
                     struct copy_side *from, struct copy_shape *shape) {
    if (!p)
        return call_fail_null("p");
    if ((unsigned)p->kind > cudaMemcpyDefault)
        return call_fail(cudaErrorInvalidMemcpyDirection, "%d is not a cudaMemcpyKind", p->kind);
    bool in = p->kind == cudaMemcpyHostToDevice, out = p->kind == cudaMemcpyDeviceToHost;
    bool across = p->kind == cudaMemcpyDeviceToDevice, outside = p->kind == cudaMemcpyHostToHost;
    struct runtime_side target = {"destination", p->dstArray,  p->dstPtr,
                                  p->dstPos,     in || across, out || outside},
                        source = {"source",  p->srcArray,   p->srcPtr,
                                  p->srcPos, out || across, in || outside};
    size_t unit = 0;
    TRY(find_unit(&target, &unit));
    TRY(find_unit(&source, &unit));
    *shape = (struct copy_shape){unit ? MIN(p->extent.width, UINT32_MAX) * unit : p->extent.width,
                                 p->extent.height, p->extent.depth};
    return from_runtime(&target, unit, *shape, to) ?: from_runtime(&source, unit, *shape, from);
}

static status from_driver(struct copy_end given, struct copy_shape shape, struct copy_side *side) {
    if (given.type == CU_MEMORYTYPE_ARRAY)
        return array_side((struct array_place){given.array, given.start.width, given.start.height,
                                               given.start.depth},
                          shape, side);
    if (given.type < CU_MEMORYTYPE_HOST || given.type > CU_MEMORYTYPE_UNIFIED)
        return call_fail(cudaErrorInvalidValue, "%d is not a CUmemorytype", given.type);
    *side = given.side;
    return cudaSuccess;
}

status array_driver_copy(const CUDA_MEMCPY3D *p, struct copy_side *to, struct copy_side *from,
                         struct copy_shape *shape) {
    if (!p)
        return call_fail_null("pCopy");
    *shape = (struct copy_shape){p->WidthInBytes, p->Height, p->Depth};
    return from_driver(copy_destination(p), *shape, to)
               ?: from_driver(copy_source(p), *shape, from);
}
