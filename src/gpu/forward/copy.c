// Copies and fills.
#include "check/libraries/extents.h"
#include "cuda/ordering.h"
#include "gpu/coverage.h"
#include "gpu/forward/forward.h"
#include "gpu/memory/allocations.h"
#include "gpu/memory/copies.h"

static CUresult admit(struct call_in_flight *call, struct transfer transfer) {
    engine_lock();
    CUresult result = transfer_check(call, transfer);
    if (!result) {
        transfer_note_write(transfer);
        extent_check_in_pool("destination", call->name, transfer.to.address, transfer.to.size);
        extent_check_in_pool("source", call->name, transfer.from.address, transfer.from.size);
    }
    engine_unlock();
    return result;
}

static CUresult transfer(struct call_in_flight *call, struct transfer transfer) {
    CUresult result = admit(call, transfer) ?: forward(call);
    if (result || strstr(call->name, "Async") || !transfer.from.size || !transfer.to.size)
        return result;
    engine_lock();
    const struct gpu_allocation *to = allocation_at(transfer.to.address),
                                *from = allocation_at(transfer.from.address);
    // An upload may return as soon as its source has been read.
    if ((!to || object_is_host_visible(&to->object)) &&
        host_waits_for_copy(to ? &to->object : NULL, from ? &from->object : NULL, false))
        coverage_note_wait(context_current(), stream_of(call, NULL) ?: CU_STREAM_LEGACY);
    engine_unlock();
    return result;
}

static CUresult copy(struct call_in_flight *call, uint64_t to, uint64_t from, size_t size) {
    return transfer(call, (struct transfer){{to, size}, {from, size}});
}

static CUresult copy_peer(struct call_in_flight *call, uint64_t to, CUcontext to_context,
                          uint64_t from, CUcontext from_context, size_t size) {
    (void)to_context, (void)from_context;
    return copy(call, to, from, size);
}

static CUresult copy_batch(struct call_in_flight *call, const uint64_t *to, const uint64_t *from,
                           const size_t *sizes, size_t count) {
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && to && from && sizes && i < count; i++)
        result = admit(call, (struct transfer){{to[i], sizes[i]}, {from[i], sizes[i]}});
    return result ?: forward(call);
}

static CUresult copy_boxes(struct call_in_flight *call, size_t count,
                           const CUDA_MEMCPY3D_BATCH_OP *copies) {
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && copies && i < count; i++)
        result = admit(call, transfer_of_batched(&copies[i]));
    return result ?: forward(call);
}

static CUresult copy_box(struct call_in_flight *call, const CUDA_MEMCPY3D_BATCH_OP *copy) {
    return copy_boxes(call, 1, copy);
}

static CUresult copy_to_array(struct call_in_flight *call) {
    return transfer(call, (struct transfer){.from = {call->arguments[2], call->arguments[3]}});
}

static CUresult copy_from_array(struct call_in_flight *call) {
    return transfer(call, (struct transfer){{call->arguments[0], call->arguments[3]}});
}

static CUresult copy_2d(struct call_in_flight *call, const CUDA_MEMCPY2D *copy) {
    CUDA_MEMCPY3D block = copy ? copy_in_3d(copy) : (CUDA_MEMCPY3D){0};
    return transfer(call, transfer_of_3d(&block));
}

// The description of a copy between peers differs only in fields that this one reserves.
static CUresult copy_3d(struct call_in_flight *call, const CUDA_MEMCPY3D *copy) {
    return transfer(call, transfer_of_3d(copy));
}

static size_t element_size(const struct call_in_flight *call) {
    return strstr(call->name, "D32") ? 4 : strstr(call->name, "D16") ? 2 : 1;
}

static CUresult fill(struct call_in_flight *call, uint64_t to, unsigned value, size_t count) {
    (void)value;
    return transfer(call, (struct transfer){{to, count * element_size(call)}});
}

static CUresult fill_2d(struct call_in_flight *call, uint64_t to, size_t pitch, unsigned value,
                        size_t width, size_t height) {
    (void)value;
    return transfer(call,
                    (struct transfer){side_of_rows(to, pitch, width * element_size(call), height)});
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
    HOOK(cuMemcpyWithAttributesAsync, copy),
    HOOK(cuMemcpyBatchAsync, copy_batch),
    HOOK(cuMemcpy3DBatchAsync, copy_boxes),
    HOOK(cuMemcpy3DWithAttributesAsync, copy_box),
    HOOK_V2(cuMemcpyDtoA, copy_to_array),
    HOOK_V2(cuMemcpyHtoA, copy_to_array),
    HOOK_V2(cuMemcpyHtoAAsync, copy_to_array),
    HOOK_V2(cuMemcpyAtoD, copy_from_array),
    HOOK_V2(cuMemcpyAtoH, copy_from_array),
    HOOK_V2(cuMemcpyAtoHAsync, copy_from_array),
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
