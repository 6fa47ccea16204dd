#include "gpu/memory/copies.h"

#include "gpu/memory/allocations.h"
#include "gpu/memory/own_memory.h"

struct side pitched_side(uint64_t base, size_t pitch, size_t rows, struct box start,
                         struct box size) {
    if (!base || !size.width || !size.height || !size.depth)
        return (struct side){0};
    return (struct side){base + start.width + pitch * (start.height + rows * start.depth),
                         size.width + pitch * (size.height - 1 + rows * (size.depth - 1))};
}

// Every kind of description names its fields alike.
#define BASE_OF(copy, side)                                                          \
    ((copy)->side##MemoryType == CU_MEMORYTYPE_ARRAY  ? 0                            \
     : (copy)->side##MemoryType == CU_MEMORYTYPE_HOST ? (uint64_t)(copy)->side##Host \
                                                      : (copy)->side##Device)
#define SIDE_2D(copy, side)                                             \
    pitched_side(BASE_OF(copy, side), (copy)->side##Pitch, 0,           \
                 (struct box){(copy)->side##XInBytes, (copy)->side##Y}, \
                 (struct box){(copy)->WidthInBytes, (copy)->Height, 1})
#define SIDE_3D(copy, side)                                                              \
    pitched_side(BASE_OF(copy, side), (copy)->side##Pitch, (copy)->side##Height,         \
                 (struct box){(copy)->side##XInBytes, (copy)->side##Y, (copy)->side##Z}, \
                 (struct box){(copy)->WidthInBytes, (copy)->Height, (copy)->Depth})

struct transfer transfer_of_2d(const CUDA_MEMCPY2D *copy) {
    return copy ? (struct transfer){SIDE_2D(copy, dst), SIDE_2D(copy, src)} : (struct transfer){0};
}

struct transfer transfer_of_3d(const CUDA_MEMCPY3D *copy) {
    return copy ? (struct transfer){SIDE_3D(copy, dst), SIDE_3D(copy, src)} : (struct transfer){0};
}

static struct side batched_side(const CUmemcpy3DOperand *operand, CUextent3D extent) {
    if (operand->type != CU_MEMCPY_OPERAND_TYPE_POINTER)
        return (struct side){0};
    return pitched_side(operand->op.ptr.ptr, operand->op.ptr.rowLength ?: extent.width,
                        operand->op.ptr.layerHeight ?: extent.height, (struct box){0},
                        (struct box){extent.width, extent.height, extent.depth});
}

// With an array on either side, lengths count its elements. Taking them for bytes gives less than
// the copy touches, so what it writes is not known.
struct transfer transfer_of_batched(const CUDA_MEMCPY3D_BATCH_OP *copy) {
    if (copy->src.type != CU_MEMCPY_OPERAND_TYPE_POINTER)
        allocations_assume_written();
    return (struct transfer){batched_side(&copy->dst, copy->extent),
                             batched_side(&copy->src, copy->extent)};
}

struct transfer transfer_of_fill(const CUDA_MEMSET_NODE_PARAMS *fill) {
    if (!fill)
        return (struct transfer){0};
    struct box size = {fill->width * fill->elementSize, fill->height, 1};
    return (struct transfer){pitched_side(fill->dst, fill->pitch, 0, (struct box){0}, size)};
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
        allocation_note_write(allocation_at(transfer.to.address), transfer.to.address,
                              transfer.to.size);
}
