#include "api/array/array.h"

#include "api/memory/allocation.h"

enum { ROW_ALIGNMENT = 16 }; // the widest access to a surface
enum { KNOWN_FLAGS = 0xff, UNBACKED = cudaArraySparse | cudaArrayDeferredMapping };

static const char *shape_problem(const struct array_shape *shape) {
    size_t width = shape->size[0], height = shape->size[1], depth = shape->size[2];
    bool is_layered = shape->flags & cudaArrayLayered;
    if (shape->flags & ~(unsigned)KNOWN_FLAGS)
        return "has flags that do not exist";
    if (!width)
        return "has no width";
    if (is_layered ? !depth : depth && !height)
        return is_layered ? "is layered, so its depth must count the layers"
                          : "has a depth but no height";
    if ((shape->flags & cudaArrayCubemap) &&
        (width != height || (is_layered ? depth % CUBE_FACES : depth != CUBE_FACES)))
        return "is a cubemap, so it must be square, with a depth of 6 for each layer";
    if ((shape->flags & cudaArrayTextureGather) && (!height || depth))
        return "is for gathering, so it must have two dimensions";
    return NULL;
}

static bool is_within(const struct array_shape *shape, size_t width, size_t height, size_t depth) {
    return shape->size[0] <= width && shape->size[1] <= height && shape->size[2] <= depth;
}

static bool is_within_limits(const struct array_shape *shape, bool is_mipmapped) {
    enum { SIDE = ARRAY_MAX_VOLUME_SIDE };
    bool is_surface = shape->flags & cudaArraySurfaceLoadStore;
    if (shape->size[2] && !(shape->flags & (cudaArrayLayered | cudaArrayCubemap)))
        return is_within(shape, SIDE, SIDE, SIDE) ||
               (!is_surface && is_within(shape, SIDE / 2, SIDE / 2, 2 * (size_t)SIDE));
    if (is_mipmapped || shape->size[2] || (shape->flags & cudaArrayTextureGather) ||
        (is_surface && !shape->size[1]))
        return is_within(shape, ARRAY_MAX_SIDE, ARRAY_MAX_SIDE, ARRAY_MAX_LAYERS);
    return is_within(shape, ARRAY_MAX_WIDTH, ARRAY_MAX_HEIGHT, 0);
}

static unsigned halved_axes(const struct array_shape *shape) {
    return shape->flags & (cudaArrayLayered | cudaArrayCubemap) ? 2 : 3;
}

static struct array_shape shape_of_level(struct array_shape shape, unsigned level) {
    for (unsigned axis = 0; axis < halved_axes(&shape); axis++)
        shape.size[axis] = shape.size[axis] ? MAX(shape.size[axis] >> level, 1) : 0;
    return shape;
}

static unsigned most_levels(const struct array_shape *shape) {
    size_t sides = 1;
    for (unsigned axis = 0; axis < halved_axes(shape); axis++)
        sides |= shape->size[axis];
    return 64 - (unsigned)__builtin_clzll(sides);
}

// Returns the size of all the levels, whose addresses it counts from 0.
static uint64_t lay_out(struct array_shape shape, unsigned count, struct texel_grid *levels) {
    uint64_t end = 0;
    for (unsigned level = 0; level < count; level++) {
        struct array_shape part = shape_of_level(shape, level);
        levels[level] = (struct texel_grid){
            end,
            round_up(part.size[0] * texel_bytes(shape.format.texel), ROW_ALIGNMENT),
            {(uint32_t)part.size[0], (uint32_t)MAX(part.size[1], 1),
             (uint32_t)MAX(part.size[2], 1)},
        };
        end = texel_row(&levels[level], 0, levels[level].size[2]);
    }
    return end;
}

static void *make_handle(enum handle_kind kind, struct array array) {
    return handle_create(kind, memcpy(NEW(struct array), &array, sizeof array));
}

status array_create(enum handle_kind kind, struct array_shape shape, unsigned level_count,
                    void *handle_pointer) {
    void **array = handle_pointer;
    TRY(ANSWER(array, NULL));
    const char *problem = shape_problem(&shape);
    if (problem || !is_within_limits(&shape, kind == HANDLE_MIPMAP))
        return call_fail(cudaErrorInvalidValue, "the array of %zu by %zu by %zu texels %s",
                         shape.size[0], shape.size[1], shape.size[2],
                         problem ?: "exceeds the device's limits");
    if (shape.flags & UNBACKED)
        return call_refuse(cudaErrorNotSupported,
                           "sparse arrays and deferred mapping are not implemented on the CPU "
                           "engine; run the program with --engine gpu");
    level_count = MIN(MAX(level_count, 1), most_levels(&shape));
    struct texel_grid planned[MAX_LEVELS];
    uint64_t address = 0;
    TRY(allocation_create(OBJECT_ARRAY, lay_out(shape, level_count, planned), &address));
    struct texel_grid *levels = NEW_ARRAY(struct texel_grid, level_count);
    void **handles = kind == HANDLE_MIPMAP ? NEW_ARRAY(void *, level_count) : NULL;
    for (unsigned i = 0; i < level_count; i++) {
        levels[i] = planned[i];
        levels[i].address += address;
        if (handles)
            handles[i] = make_handle(HANDLE_ARRAY, (struct array){shape_of_level(shape, i),
                                                                  &levels[i], 1, .is_level = true});
    }
    *array = make_handle(kind, (struct array){shape, levels, level_count, handles});
    return cudaSuccess;
}

status array_resolve(enum handle_kind kind, const void *handle, struct array **array) {
    TRY(handle_resolve(kind, handle, array));
    // Resetting the device frees the memory alone.
    const struct object *object = memory_find((*array)->levels->address);
    if (!(*array)->is_freed && object && !object->is_freed)
        return cudaSuccess;
    call_concerns(object && object->is_freed ? object : NULL);
    return call_fail(cudaErrorInvalidResourceHandle, "the array has been freed");
}

status array_destroy(enum handle_kind kind, const void *handle) {
    struct array *array = NULL;
    TRY(handle_resolve(kind, handle, &array));
    if (array->is_level)
        return call_fail(cudaErrorInvalidValue,
                         "the array is a level of a mipmapped array, and is freed with that");
    // The record stays, so that a second free is reported like that of any other memory.
    bool was_freed = array->is_freed;
    array->is_freed = true;
    return allocation_free(array->levels->address, was_freed ? 0 : KIND_BIT(ARRAY));
}

status array_get_level(const void *mipmap, unsigned level, void *handle_pointer) {
    struct array *whole = NULL;
    void **array = handle_pointer;
    TRY(array_resolve(HANDLE_MIPMAP, mipmap, &whole));
    if (level >= whole->level_count)
        return call_fail(cudaErrorInvalidValue, "there is no level %u; the last is %u", level,
                         whole->level_count - 1);
    return ANSWER(array, whole->level_handles[level]);
}
