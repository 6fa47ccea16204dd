#include "api/copy.h"

#include "api/stream.h"

// One side, found to be sound.
struct resolved {
    struct copy_side side;
    struct object *object; // NULL for ordinary host memory
    uint8_t *data;
};

static uint64_t extent_of(struct copy_side side, struct copy_shape shape) {
    unsigned __int128 extent = (unsigned __int128)(shape.height - 1) * side.pitch + shape.width;
    if (extent >> 64 == 0)
        extent += (unsigned __int128)(shape.depth - 1) * side.slice_pitch;
    return extent >> 64 ? UINT64_MAX : (uint64_t)extent;
}

static status fail_outside(const struct object *object, uint64_t address, uint64_t extent,
                           const char *role) {
    struct draft words = {0};
    const char *position =
        draft_position(&words, object, (int64_t)(address - object->base), extent);
    call_concerns(object);
    if (object->is_freed)
        call_fail(cudaErrorInvalidValue, "the %s is %s that has been freed", role,
                  draft_object(&words, object));
    else
        call_fail(cudaErrorInvalidValue, "the %s is a range of %s bytes %s", role, GROUPED(extent),
                  position);
    arena_deinit(&words.arena);
    return cudaErrorInvalidValue;
}

static status resolve(struct copy_side side, struct copy_shape shape, const char *role,
                      struct resolved *resolved) {
    struct object *object = memory_find(side.address);
    uint64_t extent = extent_of(side, shape), offset = object ? side.address - object->base : 0;
    // A copy may run on beyond a registered range, into ordinary memory.
    if (object && object->kind == OBJECT_REGISTERED && extent > object->size - offset)
        object = NULL;
    *resolved = (struct resolved){side, object, (uint8_t *)side.address};
    if (!side.address)
        return call_fail(cudaErrorInvalidValue, "the %s is a null pointer", role);
    if (!object && is_device_address(side.address))
        return call_fail(cudaErrorInvalidValue, "the %s is in no allocation", role);
    if (!object && side.must_be_device)
        return call_fail(cudaErrorInvalidValue,
                         "the %s is ordinary host memory, where device memory is needed", role);
    if (!object)
        return cudaSuccess;
    if (extent > object->accessible || offset > object->accessible - extent)
        return fail_outside(object, side.address, extent, role);
    if (object->kind == OBJECT_HEAP)
        return call_fail(cudaErrorInvalidValue,
                         "the %s came from malloc in device code, which the host's API cannot use",
                         role);
    resolved->data = object->data + offset;
    return cudaSuccess;
}

static uint8_t *row_of(const struct resolved *r, struct copy_shape shape, size_t row,
                       struct span *span) {
    size_t offset = row % shape.height * r->side.pitch + row / shape.height * r->side.slice_pitch;
    *span = (struct span){r->object, r->object ? r->side.address + offset - r->object->base : 0,
                          shape.width};
    return r->data + offset;
}

static bool is_on_device(const struct resolved *r) {
    return r->object && !object_is_host_visible(r->object);
}

static bool is_empty(struct copy_shape shape) {
    return !shape.width || !shape.height || !shape.depth;
}

// Follows the runtime's documented synchronisation behaviour, except that a blocking copy from
// ordinary memory counts as complete on return, as nearly every program assumes.
static bool host_waits(const struct resolved *to, const struct resolved *from, bool is_async) {
    if (is_async)
        return !to->object || (!from->object && !is_on_device(to));
    return !is_on_device(to) || !is_on_device(from);
}

status copy_run(struct copy_side to, struct copy_side from, struct copy_shape shape,
                struct copy_timing timing) {
    struct stream *stream = NULL;
    struct resolved target, source;
    TRY(stream_resolve(timing.stream, &stream));
    if (is_empty(shape))
        return cudaSuccess;
    if (shape.width > MIN(to.pitch, from.pitch))
        return call_fail(cudaErrorInvalidPitchValue,
                         "a pitch of %s bytes is less than the width of %s",
                         GROUPED(MIN(to.pitch, from.pitch)), GROUPED(shape.width));
    TRY(resolve(to, shape, "destination", &target));
    TRY(resolve(from, shape, "source", &source));
    struct work work = stream_submit(stream);
    for (size_t row = 0; row < shape.height * shape.depth; row++) {
        struct span written, read;
        uint8_t *into = row_of(&target, shape, row, &written),
                *out_of = row_of(&source, shape, row, &read);
        checks_transfer(&work, written, &read);
        memmove(into, out_of, shape.width);
    }
    if (host_waits(&target, &source, timing.is_async))
        stream_drain(stream);
    return cudaSuccess;
}

status copy_fill(struct copy_side to, uint32_t value, size_t value_size, struct copy_shape shape,
                 struct copy_timing timing) {
    struct stream *stream = NULL;
    struct resolved target;
    TRY(stream_resolve(timing.stream, &stream));
    if (is_empty(shape))
        return cudaSuccess;
    if (shape.width > to.pitch)
        return call_fail(cudaErrorInvalidValue, "a pitch of %s bytes is less than the width of %s",
                         GROUPED(to.pitch), GROUPED(shape.width));
    if (to.address % value_size)
        return call_fail(cudaErrorInvalidValue, "the destination is not aligned to %zu bytes",
                         value_size);
    to.must_be_device = true;
    TRY(resolve(to, shape, "destination", &target));
    struct work work = stream_submit(stream);
    for (size_t row = 0; row < shape.height * shape.depth; row++) {
        struct span written;
        uint8_t *into = row_of(&target, shape, row, &written);
        checks_transfer(&work, written, NULL);
        if (value_size == 1)
            memset(into, (int)value, shape.width);
        else
            for (size_t at = 0; at < shape.width; at += value_size)
                memcpy(into + at, &value, value_size);
    }
    if (!timing.is_async && !is_on_device(&target))
        stream_drain(stream);
    return cudaSuccess;
}
