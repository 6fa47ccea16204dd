// The driver's entry points for arrays and for their copies in one dimension.
#include "api/array/array.h"

static status create(enum handle_kind kind, void *handle_pointer,
                     const CUDA_ARRAY3D_DESCRIPTOR *given, unsigned level_count) {
    if (!given)
        return call_fail_null("pAllocateArray");
    struct array_shape shape = {.size = {given->Width, given->Height, given->Depth}, given->Flags};
    TRY(array_format_from_code(given->Format, given->NumChannels, &shape.format));
    return array_create(kind, shape, level_count, handle_pointer);
}

static status create_flat(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *given) {
    if (!given)
        return call_fail_null("pAllocateArray");
    CUDA_ARRAY3D_DESCRIPTOR full = {given->Width,  given->Height,      0,
                                    given->Format, given->NumChannels, 0};
    return create(HANDLE_ARRAY, array, &full, 1);
}

static status describe(CUDA_ARRAY3D_DESCRIPTOR *answer, CUarray handle) {
    struct array *array = NULL;
    TRY(array_resolve(HANDLE_ARRAY, handle, &array));
    const struct array_shape *s = &array->shape;
    return ANSWER(answer,
                  ((CUDA_ARRAY3D_DESCRIPTOR){s->size[0], s->size[1], s->size[2], s->format.code,
                                             s->format.texel.channels, s->flags}));
}

static status describe_flat(CUDA_ARRAY_DESCRIPTOR *answer, CUarray handle) {
    CUDA_ARRAY3D_DESCRIPTOR full = {0};
    TRY(describe(&full, handle));
    return ANSWER(
        answer, ((CUDA_ARRAY_DESCRIPTOR){full.Width, full.Height, full.Format, full.NumChannels}));
}

CUresult cuArrayCreate(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *descriptor) {
    return DRIVER_CALL(create_flat(array, descriptor));
}

CUresult cuArray3DCreate(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *descriptor) {
    return DRIVER_CALL(create(HANDLE_ARRAY, array, descriptor, 1));
}

CUresult cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR *descriptor, CUarray array) {
    return DRIVER_CALL(describe_flat(descriptor, array));
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *descriptor, CUarray array) {
    return DRIVER_CALL(describe(descriptor, array));
}

CUresult cuArrayDestroy(CUarray array) {
    return DRIVER_CALL(array_destroy(HANDLE_ARRAY, array));
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *descriptor,
                                unsigned levels) {
    return DRIVER_CALL(create(HANDLE_MIPMAP, array, descriptor, levels));
}

CUresult cuMipmappedArrayGetLevel(CUarray *array, CUmipmappedArray mipmap, unsigned level) {
    return DRIVER_CALL(array_get_level(mipmap, level, array));
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array) {
    return DRIVER_CALL(array_destroy(HANDLE_MIPMAP, array));
}

static status copy_in(CUarray array, size_t offset, struct copy_side from, size_t size,
                      struct copy_timing timing) {
    struct copy_side to;
    TRY(array_side((struct array_place){array, offset, 0, 0}, copy_line(size), &to));
    return copy_run(to, from, copy_line(size), timing);
}

static status copy_out(struct copy_side to, CUarray array, size_t offset, size_t size,
                       struct copy_timing timing) {
    struct copy_side from;
    TRY(array_side((struct array_place){array, offset, 0, 0}, copy_line(size), &from));
    return copy_run(to, from, copy_line(size), timing);
}

CUresult cuMemcpyHtoA(CUarray to, size_t offset, const void *from, size_t size) {
    return DRIVER_CALL(copy_in(to, offset, copy_flat((uint64_t)from, false), size, BLOCKING));
}

CUresult cuMemcpyHtoAAsync(CUarray to, size_t offset, const void *from, size_t size,
                           CUstream stream) {
    return DRIVER_CALL(copy_in(to, offset, copy_flat((uint64_t)from, false), size, ASYNC(stream)));
}

CUresult cuMemcpyDtoA(CUarray to, size_t offset, CUdeviceptr from, size_t size) {
    return DRIVER_CALL(copy_in(to, offset, copy_flat(from, true), size, BLOCKING));
}

CUresult cuMemcpyAtoH(void *to, CUarray from, size_t offset, size_t size) {
    return DRIVER_CALL(copy_out(copy_flat((uint64_t)to, false), from, offset, size, BLOCKING));
}

CUresult cuMemcpyAtoHAsync(void *to, CUarray from, size_t offset, size_t size, CUstream stream) {
    return DRIVER_CALL(copy_out(copy_flat((uint64_t)to, false), from, offset, size, ASYNC(stream)));
}

CUresult cuMemcpyAtoD(CUdeviceptr to, CUarray from, size_t offset, size_t size) {
    return DRIVER_CALL(copy_out(copy_flat(to, true), from, offset, size, BLOCKING));
}

CUresult cuMemcpyAtoA(CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size) {
    struct copy_side target;
    return DRIVER_CALL(
        array_side((struct array_place){to, to_offset, 0, 0}, copy_line(size), &target)
            ?: copy_out(target, from, from_offset, size, BLOCKING));
}
