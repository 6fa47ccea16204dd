// The runtime's entry points for copies and fills.
#include "api/runtime/copy.h"

#include "api/array/array.h"
#include "api/device.h"
#include "api/runtime/registry.h"

static struct copy_side flat(const void *pointer) {
    return copy_flat((uint64_t)pointer, false);
}

static struct copy_side pitched(const void *pointer, size_t pitch) {
    return (struct copy_side){(uint64_t)pointer, pitch, 0, false};
}

static struct copy_side block_at(struct cudaPitchedPtr block, struct cudaPos at) {
    size_t slice = block.pitch * block.ysize;
    return (struct copy_side){(uint64_t)block.ptr + at.z * slice + at.y * block.pitch + at.x,
                              block.pitch, slice, false};
}

// Hardware holds a program to the device side of its stated direction, but not to the host side.
static status describe(struct copy_side to, struct copy_side from, struct copy_shape shape,
                       enum cudaMemcpyKind kind, struct copy *copy) {
    to.must_be_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    from.must_be_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    *copy = (struct copy){to, from, shape};
    if ((unsigned)kind > cudaMemcpyDefault)
        return call_fail(cudaErrorInvalidMemcpyDirection, "%d is not a cudaMemcpyKind", kind);
    return cudaSuccess;
}

status describe_flat_copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                          struct copy *copy) {
    return describe(flat(to), flat(from), copy_line(size), kind, copy);
}

static status copy(struct copy_side to, struct copy_side from, struct copy_shape shape,
                   enum cudaMemcpyKind kind, struct copy_timing timing) {
    struct copy described;
    return describe(to, from, shape, kind, &described) ?: copy_submit(&described, timing);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(copy(flat(to), flat(from), copy_line(size), kind, BLOCKING));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return RUNTIME_CALL(copy(flat(to), flat(from), copy_line(size), kind, ASYNC(stream)));
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device,
                           size_t size) {
    return RUNTIME_CALL(
        device_check(to_device) ?: device_check(from_device)
            ?: copy(flat(to), flat(from), copy_line(size), cudaMemcpyDeviceToDevice, BLOCKING));
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                size_t size, cudaStream_t stream) {
    return RUNTIME_CALL(device_check(to_device) ?: device_check(from_device)
                            ?: copy(flat(to), flat(from), copy_line(size), cudaMemcpyDeviceToDevice,
                                    ASYNC(stream)));
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(copy(pitched(to, to_pitch), pitched(from, from_pitch),
                             (struct copy_shape){width, height, 1}, kind, BLOCKING));
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
    return RUNTIME_CALL(copy(pitched(to, to_pitch), pitched(from, from_pitch),
                             (struct copy_shape){width, height, 1}, kind, ASYNC(stream)));
}

static struct copy_shape shape_of(struct cudaExtent extent) {
    return (struct copy_shape){extent.width, extent.height, extent.depth};
}

status describe_block_copy(const struct cudaMemcpy3DParms *p, struct copy *copy) {
    *copy = (struct copy){.given = GIVEN_RUNTIME};
    TRY(array_copy_3d(p, &copy->to, &copy->from, &copy->shape));
    copy->runtime = *p;
    return cudaSuccess;
}

static status copy_block(const struct cudaMemcpy3DParms *p, struct copy_timing timing) {
    struct copy described;
    return describe_block_copy(p, &described) ?: copy_submit(&described, timing);
}

static status copy_block_between_peers(const struct cudaMemcpy3DPeerParms *p,
                                       struct copy_timing timing) {
    if (!p)
        return call_fail_null("p");
    TRY(device_check(p->dstDevice) ?: device_check(p->srcDevice));
    return copy_block(&(struct cudaMemcpy3DParms){p->srcArray, p->srcPos, p->srcPtr, p->dstArray,
                                                  p->dstPos, p->dstPtr, p->extent,
                                                  cudaMemcpyDeviceToDevice},
                      timing);
}

cudaError_t cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *p) {
    return RUNTIME_CALL(copy_block_between_peers(p, BLOCKING));
}

cudaError_t cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *p, cudaStream_t stream) {
    return RUNTIME_CALL(copy_block_between_peers(p, ASYNC(stream)));
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *p) {
    return RUNTIME_CALL(copy_block(p, BLOCKING));
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *p, cudaStream_t stream) {
    return RUNTIME_CALL(copy_block(p, ASYNC(stream)));
}

status describe_symbol_copy(struct symbol_copy c, struct copy *copy) {
    bool is_destination = c.is_to_symbol;
    struct object *object = NULL;
    TRY(registry_variable(c.symbol, &object));
    if (c.kind == cudaMemcpyHostToHost ||
        c.kind == (is_destination ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice))
        return call_fail(cudaErrorInvalidMemcpyDirection,
                         "the direction puts the symbol on the host");
    if (c.offset > object->size)
        return call_fail(cudaErrorInvalidValue,
                         "the offset %s is past the end of '" VARIABLE_NAME "'", GROUPED(c.offset),
                         object->name);
    struct copy_side variable = copy_flat(object->base + c.offset, true);
    return describe(is_destination ? variable : flat(c.other),
                    is_destination ? flat(c.other) : variable, copy_line(c.size), c.kind, copy);
}

static status copy_symbol(struct symbol_copy given, struct copy_timing timing) {
    struct copy described;
    return describe_symbol_copy(given, &described) ?: copy_submit(&described, timing);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                               enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(
        copy_symbol((struct symbol_copy){symbol, from, size, offset, kind, true}, BLOCKING));
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return RUNTIME_CALL(
        copy_symbol((struct symbol_copy){symbol, from, size, offset, kind, true}, ASYNC(stream)));
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                                 enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(
        copy_symbol((struct symbol_copy){symbol, to, size, offset, kind, false}, BLOCKING));
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream) {
    return RUNTIME_CALL(
        copy_symbol((struct symbol_copy){symbol, to, size, offset, kind, false}, ASYNC(stream)));
}

cudaError_t cudaMemset(void *to, int value, size_t size) {
    return RUNTIME_CALL(copy_fill(flat(to), (uint8_t)value, 1, copy_line(size), BLOCKING));
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream) {
    return RUNTIME_CALL(copy_fill(flat(to), (uint8_t)value, 1, copy_line(size), ASYNC(stream)));
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
    return RUNTIME_CALL(copy_fill(pitched(to, pitch), (uint8_t)value, 1,
                                  (struct copy_shape){width, height, 1}, BLOCKING));
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
    return RUNTIME_CALL(copy_fill(pitched(to, pitch), (uint8_t)value, 1,
                                  (struct copy_shape){width, height, 1}, ASYNC(stream)));
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr to, int value, struct cudaExtent extent) {
    return RUNTIME_CALL(copy_fill(block_at(to, (struct cudaPos){0}), (uint8_t)value, 1,
                                  shape_of(extent), BLOCKING));
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                              cudaStream_t stream) {
    return RUNTIME_CALL(copy_fill(block_at(to, (struct cudaPos){0}), (uint8_t)value, 1,
                                  shape_of(extent), ASYNC(stream)));
}
