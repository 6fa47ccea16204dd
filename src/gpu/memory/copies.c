#include "gpu/memory/copies.h"

#include "gpu/memory/allocations.h"
#include "gpu/memory/own_memory.h"
#include "gpu/memory/writes.h"

static struct side side_of(struct copy_side side, struct copy_shape shape) {
    bool is_even = shape.depth == 1 || side.slice_pitch == side.pitch * shape.height;
    struct side whole = {side.address, side.address ? copy_extent(side, shape) : 0};
    if (whole.size == shape.width * shape.height * shape.depth)
        return whole;
    return (struct side){whole.address, whole.size, shape.width, side.pitch,
                         shape.height * (is_even ? shape.depth : 1)};
}

struct side side_of_rows(uint64_t base, size_t pitch, size_t width, size_t height) {
    return side_of((struct copy_side){base, pitch}, (struct copy_shape){width, height, 1});
}

static struct side side_of_end(struct copy_end end, const CUDA_MEMCPY3D *copy) {
    struct copy_shape shape = {copy->WidthInBytes, copy->Height, copy->Depth};
    return end.type == CU_MEMORYTYPE_ARRAY ? (struct side){0} : side_of(end.side, shape);
}

struct transfer transfer_of_3d(const CUDA_MEMCPY3D *copy) {
    return copy ? (struct transfer){side_of_end(copy_destination(copy), copy),
                                    side_of_end(copy_source(copy), copy)}
                : (struct transfer){0};
}

static struct side batched_side(const CUmemcpy3DOperand *operand, CUextent3D extent) {
    if (operand->type != CU_MEMCPY_OPERAND_TYPE_POINTER)
        return (struct side){0};
    return side_of(copy_pitched(operand->op.ptr.ptr, operand->op.ptr.rowLength ?: extent.width,
                                operand->op.ptr.layerHeight ?: extent.height,
                                (struct copy_shape){0}, false),
                   (struct copy_shape){extent.width, extent.height, extent.depth});
}

// With an array on either side, lengths count its elements. Taking them for bytes gives less than
// the copy touches, so what it writes is not known.
struct transfer transfer_of_batched(const CUDA_MEMCPY3D_BATCH_OP *copy) {
    if (copy->src.type != CU_MEMCPY_OPERAND_TYPE_POINTER)
        writes_note_anywhere();
    return (struct transfer){batched_side(&copy->dst, copy->extent),
                             batched_side(&copy->src, copy->extent)};
}

struct transfer transfer_of_fill(const CUDA_MEMSET_NODE_PARAMS *fill) {
    return fill ? (struct transfer){side_of_rows(fill->dst, fill->pitch,
                                                 fill->width * fill->elementSize, fill->height)}
                : (struct transfer){0};
}

static CUresult check_side(struct call_in_flight *call, const char *role, struct side side) {
    const struct gpu_allocation *allocation = side.size ? allocation_at(side.address) : NULL;
    bool is_ours = side.size && own_memory_holds(side.address);
    if (is_ours && !allocation)
        return fail_call(call, CUDA_ERROR_INVALID_VALUE, "the %s is in no buffer of the program's",
                         role);
    if (!allocation || !(allocation->padding || allocation->is_held || is_ours) ||
        (!allocation->object.is_freed && side.address < allocation_end(allocation) &&
         side.size <= allocation_end(allocation) - side.address))
        return CUDA_SUCCESS;
    struct finding_builder builder = {0};
    call->object = allocation->object;
    fail_call(call, CUDA_ERROR_INVALID_VALUE, "the %s is %s %s-byte range %s%s", role,
              text_article(side.size), GROUPED(side.size),
              builder_position(&builder, &allocation->object,
                               (int64_t)(side.address - allocation->object.base), side.size),
              allocation->object.is_freed ? " that has been freed" : "");
    arena_deinit(&builder.arena);
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult transfer_check(struct call_in_flight *call, struct transfer transfer) {
    return check_side(call, "destination", transfer.to)
               ?: check_side(call, "source", transfer.from);
}

void transfer_note_write(struct transfer transfer) {
    if (transfer.to.size)
        writes_note((struct range){transfer.to.address, transfer.to.address + transfer.to.size});
}
