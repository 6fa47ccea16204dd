// Copies and fills.
#include "check/exemptions.h"
#include "check/libraries/extents.h"
#include "cuda/ordering.h"
#include "gpu/coverage.h"
#include "gpu/forward/forward.h"
#include "gpu/memory/allocations.h"
#include "gpu/memory/copies.h"
#include "gpu/memory/host_buffers.h"
#include "gpu/memory/objects.h"
#include "gpu/memory/pattern.h"
#include "gpu/streams/order.h"
#include "gpu/streams/pinned.h"
#include "gpu/streams/transfers.h"

enum { FLAG_BYTES = 16 };

// The stream is an asynchronous call's last argument, whose place this gives.
static CUstream stream_in(const struct call_in_flight *call, size_t place) {
    return stream_of(call, strstr(call->name, "Async") ? (CUstream)call->arguments[place] : NULL);
}

static CUresult admit(struct call_in_flight *call, const struct transfer *transfers, size_t count) {
    CUresult result = CUDA_SUCCESS;
    for (const struct transfer *each = transfers; !result && each < transfers + count; each++) {
        if ((result = transfer_check(call, *each)))
            break;
        host_buffers_check(call, *each);
        extent_check_in_pool("destination", call->name, each->to.address, each->to.size);
        extent_check_in_pool("source", call->name, each->from.address, each->from.size);
    }
    return result;
}

// An array is on the device, and ordinary host memory has no object.
static const struct object *object_of_side(struct side side) {
    static const struct object ARRAY = {.kind = OBJECT_DEVICE};
    return side.size ? find_allocation(side.address) : &ARRAY;
}

struct waiting {
    bool before, after; // for the stream's earlier work, and for the transfer too
};

static struct waiting waiting_of(const struct call_in_flight *call, struct transfer transfer) {
    const struct object *to = object_of_side(transfer.to), *from = object_of_side(transfer.from);
    bool is_async = strstr(call->name, "Async");
    if (starts_with(call->name, "cuMemset"))
        return (struct waiting){.after = host_waits_for_fill(to, is_async)};
    bool waits = !strstr(call->name, "Batch") && host_waits_for_copy(to, from, is_async);
    bool outlasts = copy_outlasts_wait(to, from) && !forgives_unfinished_upload(transfer.from.size);
    return (struct waiting){waits && outlasts, waits && !outlasts};
}

static bool is_in_other_context(struct side side) {
    const struct gpu_allocation *allocation = side.size ? allocation_at(side.address) : NULL;
    return allocation && allocation->object.kind != OBJECT_PINNED &&
           allocation->object.kind != OBJECT_REGISTERED && allocation->context != context_current();
}

// Such a copy takes a turn with the work of each, both earlier and later.
static bool joins_contexts(const struct call_in_flight *call, struct transfer transfer) {
    return context_at(1) && !strstr(call->name, "Async") &&
           (strstr(call->name, "Peer") || is_in_other_context(transfer.to) ||
            is_in_other_context(transfer.from));
}

static void follow_up(struct call_in_flight *call, CUstream stream, struct transfer transfer,
                      struct waiting waiting) {
    const struct object *to = object_of_side(transfer.to);
    bool is_download = !to || object_is_host_visible(to);
    if (waiting.after)
        order_host_waits_for_stream(stream);
    if (waiting.after && is_download)
        coverage_note_wait(context_current(), stream ?: CU_STREAM_LEGACY);
    if (waiting.after && is_download && transfer.from.size && !transfer.from.rows &&
        !transfer.to.rows && is_checking(CHECK_BIT(UNINIT)))
        pattern_check_download(
            call, (const void *)transfer.to.address,
            (struct range){transfer.from.address, transfer.from.address + transfer.from.size});
    bool may_be_polled = is_download && !waiting.after && transfer.to.size <= FLAG_BYTES;
    if (may_be_polled || joins_contexts(call, transfer))
        order_note_unseen_signal();
}

static CUresult transfer_all(struct call_in_flight *call, size_t stream_place,
                             const struct transfer *transfers, size_t count) {
    CUstream stream = stream_in(call, stream_place);
    bool is_work = count && !is_being_captured(stream);
    if (is_checking(CHECK_BIT(RACE) | CHECK_BIT(MEMORY)))
        stack_of(call);
    engine_lock();
    CUresult result = admit(call, transfers, count);
    is_work &= !result;
    struct waiting waiting = is_work ? waiting_of(call, *transfers) : (struct waiting){0};
    struct moment before = {0};
    if (waiting.before)
        order_stream_moment(stream, &before);
    if (is_work && joins_contexts(call, *transfers))
        order_note_unseen_signal();
    struct activity *activity = is_work ? transfers_begin(call, stream, transfers, count) : NULL;
    for (size_t i = 0; !result && i < count; i++)
        transfer_note_write(transfers[i]);
    engine_unlock();

    result = result ?: forward(call);
    engine_lock();
    if (!result && waiting.before)
        order_host_waits_for_moment(&before);
    moment_clear(&before);
    // Attributes may have the source read during the call.
    bool has_attributes = strstr(call->name, "Batch") || strstr(call->name, "Attributes");
    for (size_t i = 0; !result && activity && !waiting.after && i < count; i++)
        pinned_protect(&activity->work,
                       has_attributes ? (struct transfer){transfers[i].to} : transfers[i]);
    activity_end(activity, !result);
    if (!result && is_work)
        follow_up(call, stream, *transfers, waiting);
    engine_unlock();
    return result;
}

static CUresult transfer(struct call_in_flight *call, size_t stream_place,
                         struct transfer transfer) {
    return transfer_all(call, stream_place, &transfer, 1);
}

static CUresult copy(struct call_in_flight *call, uint64_t to, uint64_t from, size_t size) {
    return transfer(call, strstr(call->name, "WithAttributes") ? 4 : 3,
                    (struct transfer){{to, size}, {from, size}});
}

static CUresult copy_peer(struct call_in_flight *call, uint64_t to, CUcontext to_context,
                          uint64_t from, CUcontext from_context, size_t size) {
    (void)to_context, (void)from_context;
    return transfer(call, 5, (struct transfer){{to, size}, {from, size}});
}

// Before CUDA 13, a batch had one more argument before its stream.
static CUresult copy_batch(struct call_in_flight *call, const uint64_t *to, const uint64_t *from,
                           const size_t *sizes, size_t count) {
    count = to && from && sizes ? count : 0;
    struct transfer *transfers = NEW_ARRAY(struct transfer, count);
    for (size_t i = 0; i < count; i++)
        transfers[i] = (struct transfer){{to[i], sizes[i]}, {from[i], sizes[i]}};
    CUresult result = transfer_all(call, call->is_of_cuda_13 ? 7 : 8, transfers, count);
    free(transfers);
    return result;
}

static CUresult copy_boxes(struct call_in_flight *call, size_t count,
                           const CUDA_MEMCPY3D_BATCH_OP *copies) {
    count = copies ? count : 0;
    struct transfer *transfers = NEW_ARRAY(struct transfer, count);
    for (size_t i = 0; i < count; i++)
        transfers[i] = transfer_of_batched(&copies[i]);
    CUresult result = transfer_all(call, call->is_of_cuda_13 ? 3 : 4, transfers, count);
    free(transfers);
    return result;
}

static CUresult copy_box(struct call_in_flight *call, const CUDA_MEMCPY3D_BATCH_OP *copy) {
    return copy ? transfer(call, 2, transfer_of_batched(copy)) : forward(call);
}

static CUresult copy_to_array(struct call_in_flight *call) {
    return transfer(call, 4, (struct transfer){.from = {call->arguments[2], call->arguments[3]}});
}

static CUresult copy_from_array(struct call_in_flight *call) {
    return transfer(call, 4, (struct transfer){{call->arguments[0], call->arguments[3]}});
}

static CUresult copy_2d(struct call_in_flight *call, const CUDA_MEMCPY2D *copy) {
    CUDA_MEMCPY3D block = copy ? copy_in_3d(copy) : (CUDA_MEMCPY3D){0};
    return transfer(call, 1, transfer_of_3d(&block));
}

// The description of a copy between peers differs only in fields that this one reserves.
static CUresult copy_3d(struct call_in_flight *call, const CUDA_MEMCPY3D *copy) {
    return transfer(call, 1, transfer_of_3d(copy));
}

static size_t element_size(const struct call_in_flight *call) {
    return strstr(call->name, "D32") ? 4 : strstr(call->name, "D16") ? 2 : 1;
}

static CUresult fill(struct call_in_flight *call, uint64_t to, unsigned value, size_t count) {
    (void)value;
    return transfer(call, 3, (struct transfer){{to, count * element_size(call)}});
}

static CUresult fill_2d(struct call_in_flight *call, uint64_t to, size_t pitch, unsigned value,
                        size_t width, size_t height) {
    (void)value;
    return transfer(call, 5,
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
