// Copies and fills. The driver would let one run into our padding, or use what is in quarantine, so
// those are failed here, as it would have failed them.
#include "gpu/allocations.h"
#include "gpu/forward/forward.h"

// The bytes from the first that one side of a copy touches to the last. An array has none.
struct side {
    uint64_t address, size;
};

static CUresult check_side(struct call_in_flight *call, const char *role, struct side side) {
    const struct allocation *allocation = side.size ? allocation_at(side.address) : NULL;
    if (!allocation || !allocation->padding ||
        (!allocation->object.is_freed && side.address < allocation_end(allocation) &&
         side.size <= allocation_end(allocation) - side.address))
        return CUDA_SUCCESS;
    struct draft draft = {0};
    call->object = allocation->object;
    fail_call(call, CUDA_ERROR_INVALID_VALUE, "the %s is %s %s-byte range %s%s", role,
              text_article(side.size), GROUPED(side.size),
              draft_position(&draft, &allocation->object,
                             (int64_t)(side.address - allocation->object.base), side.size),
              allocation->object.is_freed ? " that has been freed" : "");
    arena_deinit(&draft.arena);
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult transfer(struct call_in_flight *call, struct side to, struct side from) {
    engine_lock();
    CUresult result = check_side(call, "destination", to) ?: check_side(call, "source", from);
    if (!result && to.size)
        allocation_note_write(allocation_at(to.address), to.address, to.size);
    engine_unlock();
    return result ?: forward(call);
}

static CUresult copy(struct call_in_flight *call, uint64_t to, uint64_t from, size_t size) {
    return transfer(call, (struct side){to, size}, (struct side){from, size});
}

static CUresult copy_peer(struct call_in_flight *call, uint64_t to, CUcontext to_context,
                          uint64_t from, CUcontext from_context, size_t size) {
    (void)to_context, (void)from_context;
    return copy(call, to, from, size);
}

struct box {
    size_t width, height, depth;
};

static struct side pitched_side(uint64_t base, size_t pitch, size_t rows, struct box start,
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

static CUresult copy_2d(struct call_in_flight *call, const CUDA_MEMCPY2D *copy) {
    return copy ? transfer(call, SIDE_2D(copy, dst), SIDE_2D(copy, src)) : forward(call);
}

// The description of a copy between peers differs only in fields that this one reserves.
static CUresult copy_3d(struct call_in_flight *call, const CUDA_MEMCPY3D *copy) {
    return copy ? transfer(call, SIDE_3D(copy, dst), SIDE_3D(copy, src)) : forward(call);
}

static size_t element_size(const struct call_in_flight *call) {
    return strstr(call->name, "D32") ? 4 : strstr(call->name, "D16") ? 2 : 1;
}

static CUresult fill(struct call_in_flight *call, uint64_t to, unsigned value, size_t count) {
    (void)value;
    return transfer(call, (struct side){to, count * element_size(call)}, (struct side){0});
}

static CUresult fill_2d(struct call_in_flight *call, uint64_t to, size_t pitch, unsigned value,
                        size_t width, size_t height) {
    (void)value;
    struct box size = {width * element_size(call), height, 1};
    return transfer(call, pitched_side(to, pitch, 0, (struct box){0}, size), (struct side){0});
}

const struct hook copy_hooks[] = {
    HOOK(cuMemcpy, copy),
    HOOK(cuMemcpyAsync, copy),
    HOOK_V2(cuMemcpyHtoD, copy),
    HOOK_V2(cuMemcpyHtoDAsync, copy),
    HOOK_V2(cuMemcpyDtoH, copy),
    HOOK_V2(cuMemcpyDtoHAsync, copy),
    HOOK_V2(cuMemcpyDtoD, copy),
    HOOK_V2(cuMemcpyDtoDAsync, copy),
    HOOK(cuMemcpyPeer, copy_peer),
    HOOK(cuMemcpyPeerAsync, copy_peer),
    HOOK_V2(cuMemcpy2D, copy_2d),
    HOOK_V2(cuMemcpy2DAsync, copy_2d),
    HOOK_V2(cuMemcpy2DUnaligned, copy_2d),
    HOOK_V2(cuMemcpy3D, copy_3d),
    HOOK_V2(cuMemcpy3DAsync, copy_3d),
    HOOK(cuMemcpy3DPeer, copy_3d),
    HOOK(cuMemcpy3DPeerAsync, copy_3d),
    HOOK_V2(cuMemsetD8, fill),
    HOOK_V2(cuMemsetD16, fill),
    HOOK_V2(cuMemsetD32, fill),
    HOOK(cuMemsetD8Async, fill),
    HOOK(cuMemsetD16Async, fill),
    HOOK(cuMemsetD32Async, fill),
    HOOK_V2(cuMemsetD2D8, fill_2d),
    HOOK_V2(cuMemsetD2D16, fill_2d),
    HOOK_V2(cuMemsetD2D32, fill_2d),
    HOOK(cuMemsetD2D8Async, fill_2d),
    HOOK(cuMemsetD2D16Async, fill_2d),
    HOOK(cuMemsetD2D32Async, fill_2d),
    {0},
};
