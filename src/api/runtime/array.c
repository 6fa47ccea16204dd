// The runtime's entry points for arrays and for their copies in one and two dimensions.
#define CUDA_ENABLE_DEPRECATED
#include "api/array/array.h"

static status create(enum handle_kind kind, void *handle_pointer,
                     const struct cudaChannelFormatDesc *channels, struct cudaExtent extent,
                     unsigned level_count, unsigned flags) {
    struct array_shape shape = {.size = {extent.width, extent.height, extent.depth}, flags};
    TRY(array_format_from_channels(channels, &shape.format));
    return array_create(kind, shape, level_count, handle_pointer);
}

static status describe(cudaArray_const_t handle, struct cudaChannelFormatDesc *channels,
                       struct cudaExtent *extent, unsigned *flags) {
    struct array *array = NULL;
    TRY(array_resolve(HANDLE_ARRAY, handle, &array));
    const struct array_shape *shape = &array->shape;
    if (channels)
        *channels = array_format_channels(shape->format);
    if (extent)
        *extent = (struct cudaExtent){shape->size[0], shape->size[1], shape->size[2]};
    if (flags)
        *flags = shape->flags;
    return cudaSuccess;
}

// Static initialisers call this before anything else exists, and it cannot fail.
struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind kind) {
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                            size_t width, size_t height, unsigned flags) {
    return RUNTIME_CALL(
        create(HANDLE_ARRAY, array, desc, (struct cudaExtent){width, height, 0}, 1, flags));
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                              struct cudaExtent extent, unsigned flags) {
    return RUNTIME_CALL(create(HANDLE_ARRAY, array, desc, extent, 1, flags));
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *array,
                                     const struct cudaChannelFormatDesc *desc,
                                     struct cudaExtent extent, unsigned levels, unsigned flags) {
    return RUNTIME_CALL(create(HANDLE_MIPMAP, array, desc, extent, levels, flags));
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t *array, cudaMipmappedArray_const_t mipmap,
                                       unsigned level) {
    return RUNTIME_CALL(array_get_level(mipmap, level, array));
}

cudaError_t cudaFreeArray(cudaArray_t array) {
    return RUNTIME_CALL(array ? array_destroy(HANDLE_ARRAY, array) : cudaSuccess);
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t array) {
    return RUNTIME_CALL(array ? array_destroy(HANDLE_MIPMAP, array) : cudaSuccess);
}

cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *desc, struct cudaExtent *extent,
                             unsigned *flags, cudaArray_t array) {
    return RUNTIME_CALL(describe(array, desc, extent, flags));
}

cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *desc, cudaArray_const_t array) {
    return RUNTIME_CALL(desc ? describe(array, desc, NULL, NULL) : call_fail_null("desc"));
}

// One end of a copy: a place in an array, or pitched memory.
struct end {
    bool is_array;
    struct array_place place;
    const void *memory;
    size_t pitch;
};
#define IN_ARRAY(array, x, y) ((struct end){true, {array, x, y, 0}, NULL, 0})
#define IN_MEMORY(pointer, pitch) ((struct end){false, {0}, pointer, pitch})

static status check_direction(struct end to, struct end from, enum cudaMemcpyKind kind) {
    if (kind == cudaMemcpyDefault || kind == cudaMemcpyDeviceToDevice ||
        (kind == cudaMemcpyHostToDevice && !from.is_array) ||
        (kind == cudaMemcpyDeviceToHost && !to.is_array))
        return cudaSuccess;
    return call_fail(cudaErrorInvalidMemcpyDirection, "the direction puts an array on the host");
}

static status side_of(struct end end, struct copy_shape shape, enum cudaMemcpyKind kind,
                      struct copy_side *side) {
    *side =
        (struct copy_side){(uint64_t)end.memory, end.pitch, 0, kind == cudaMemcpyDeviceToDevice};
    return end.is_array ? array_side(end.place, shape, side) : cudaSuccess;
}

static status copy_rows(struct end to, struct end from, size_t width, size_t height,
                        enum cudaMemcpyKind kind, struct copy_timing timing) {
    struct copy_shape shape = {width, height, 1};
    struct copy_side target, source;
    TRY(check_direction(to, from, kind));
    TRY(side_of(to, shape, kind, &target));
    TRY(side_of(from, shape, kind, &source));
    status result = copy_run(target, source, shape, timing);
    // Hardware blames the pitch only if there is more than one row.
    return result == cudaErrorInvalidPitchValue && height == 1 ? cudaErrorInvalidValue : result;
}

// Gives the bytes in a row, having checked that `size` bytes fit from this place to the array's
// end.
static status row_bytes(struct end end, size_t size, size_t *bytes) {
    struct array *array = NULL;
    *bytes = SIZE_MAX;
    if (!end.is_array)
        return cudaSuccess;
    TRY(array_resolve(HANDLE_ARRAY, end.place.array, &array));
    size_t rows = array->levels->size[1];
    *bytes = (size_t)array->levels->size[0] * texel_bytes(array->shape.format.texel);
    if (!size || (end.place.x < *bytes && end.place.y < rows &&
                  size <= (rows - end.place.y) * *bytes - end.place.x))
        return cudaSuccess;
    call_concerns(memory_find(array->levels->address));
    return call_fail(cudaErrorInvalidValue,
                     "%s bytes at (%zu, %zu) leave an array of %s bytes by %zu", GROUPED(size),
                     end.place.x, end.place.y, GROUPED(*bytes), rows);
}

static void advance(struct end *end, size_t row, size_t bytes) {
    if (!end->is_array) {
        end->memory = (const char *)end->memory + bytes;
        return;
    }
    end->place.y += (end->place.x + bytes) / row;
    end->place.x = (end->place.x + bytes) % row;
}

// The older calls copy a run of bytes that goes on from one row to the next.
static status copy_bytes(struct end to, struct end from, size_t size, enum cudaMemcpyKind kind,
                         struct copy_timing timing) {
    size_t to_row = 0, from_row = 0;
    TRY(check_direction(to, from, kind));
    TRY(row_bytes(to, size, &to_row));
    TRY(row_bytes(from, size, &from_row));
    while (size) {
        size_t width = MIN(size, MIN(to_row - to.place.x, from_row - from.place.x));
        bool are_whole_rows =
            (!to.is_array || width == to_row) && (!from.is_array || width == from_row);
        size_t height = are_whole_rows ? size / width : 1;
        to.pitch = from.pitch = width;
        TRY(copy_rows(to, from, width, height, kind, timing));
        advance(&to, to_row, width * height);
        advance(&from, from_row, width * height);
        size -= width * height;
    }
    return cudaSuccess;
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch,
                                size_t width, size_t height, enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(
        copy_rows(IN_ARRAY(to, x, y), IN_MEMORY(from, pitch), width, height, kind, BLOCKING));
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from,
                                     size_t pitch, size_t width, size_t height,
                                     enum cudaMemcpyKind kind, cudaStream_t stream) {
    return RUNTIME_CALL(
        copy_rows(IN_ARRAY(to, x, y), IN_MEMORY(from, pitch), width, height, kind, ASYNC(stream)));
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                  size_t y, size_t width, size_t height, enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(
        copy_rows(IN_MEMORY(to, pitch), IN_ARRAY(from, x, y), width, height, kind, BLOCKING));
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                       size_t y, size_t width, size_t height,
                                       enum cudaMemcpyKind kind, cudaStream_t stream) {
    return RUNTIME_CALL(
        copy_rows(IN_MEMORY(to, pitch), IN_ARRAY(from, x, y), width, height, kind, ASYNC(stream)));
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y,
                                     cudaArray_const_t from, size_t from_x, size_t from_y,
                                     size_t width, size_t height, enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(copy_rows(IN_ARRAY(to, to_x, to_y), IN_ARRAY(from, from_x, from_y), width,
                                  height, kind, BLOCKING));
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t size,
                              enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(copy_bytes(IN_ARRAY(to, x, y), IN_MEMORY(from, 0), size, kind, BLOCKING));
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from,
                                   size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return RUNTIME_CALL(
        copy_bytes(IN_ARRAY(to, x, y), IN_MEMORY(from, 0), size, kind, ASYNC(stream)));
}

cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                                enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(copy_bytes(IN_MEMORY(to, 0), IN_ARRAY(from, x, y), size, kind, BLOCKING));
}

cudaError_t cudaMemcpyFromArrayAsync(void *to, cudaArray_const_t from, size_t x, size_t y,
                                     size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return RUNTIME_CALL(
        copy_bytes(IN_MEMORY(to, 0), IN_ARRAY(from, x, y), size, kind, ASYNC(stream)));
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from,
                                   size_t from_x, size_t from_y, size_t size,
                                   enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(
        copy_bytes(IN_ARRAY(to, to_x, to_y), IN_ARRAY(from, from_x, from_y), size, kind, BLOCKING));
}
