// Streams, events and host functions, and the program's waits for them.
#include "gpu/coverage.h"
#include "gpu/engine.h"
#include "gpu/faults/faults.h"
#include "gpu/forward/forward.h"
#include "gpu/memory/writes.h"
#include "gpu/progress/markers.h"
#include "gpu/streams/order.h"

static CUresult create_stream(struct call_in_flight *call, const CUstream *stream, unsigned flags) {
    CUresult result = forward(call);
    if (!result)
        order_note_stream(*stream, flags, stack_of(call));
    return result;
}

static CUresult destroy_stream(struct call_in_flight *call, CUstream stream) {
    order_forget_stream(stream);
    return forward(call);
}

static void count_faults(bool is_idle) {
    if (!faults_await_counting())
        return;
    engine_lock();
    faults_count(context_current(), is_idle);
    engine_unlock();
}

// Its latest revision names the context, or gives NULL for the current one.
static CUresult wait_for_context(struct call_in_flight *call, CUcontext handle) {
    CUresult result = forward(call);
    engine_lock();
    struct gpu_context *context =
        call->is_of_cuda_13 && handle ? context_of_handle(handle) : context_current();
    if (!result && context) {
        coverage_note_wait(context, NULL);
        order_host_waits_for_device(context->device);
    }
    engine_unlock();
    count_faults(true);
    return result;
}

static CUresult wait_for_stream(struct call_in_flight *call, CUstream stream) {
    CUresult result = forward(call);
    engine_lock();
    if (!result) {
        coverage_note_wait((uintptr_t)stream <= (uintptr_t)CU_STREAM_PER_THREAD ? context_current()
                                                                                : NULL,
                           stream_of(call, stream) ?: CU_STREAM_LEGACY);
        order_host_waits_for_stream(stream_of(call, stream));
    }
    engine_unlock();
    if (result != CUDA_ERROR_NOT_READY)
        count_faults(false);
    return result;
}

static CUresult wait_for_event(struct call_in_flight *call, CUevent event) {
    CUresult result = forward(call);
    if (!result)
        order_host_waits_for_event(event);
    return result;
}

static CUresult time_events(struct call_in_flight *call, const float *time, CUevent first,
                            CUevent last) {
    (void)time;
    CUresult result = wait_for_event(call, first);
    if (!result)
        order_host_waits_for_event(last);
    return result;
}

// Another thread may see the event complete as soon as the driver has it.
static CUresult record_event(struct call_in_flight *call, CUevent event, CUstream stream) {
    if (event && !is_being_captured(stream_of(call, stream)))
        order_record(event, stream_of(call, stream));
    return forward(call);
}

static CUresult await_event(struct call_in_flight *call, CUstream stream, CUevent event) {
    CUresult result = forward(call);
    if (!result && !is_being_captured(stream_of(call, stream)))
        order_wait(stream_of(call, stream), event);
    return result;
}

static CUresult destroy_event(struct call_in_flight *call, CUevent event) {
    order_forget_event(event);
    return forward(call);
}

static CUresult export_event(struct call_in_flight *call, const CUipcEventHandle *handle,
                             CUevent event) {
    (void)handle;
    order_share_event(event);
    return forward(call);
}

static CUresult import_event(struct call_in_flight *call, const CUevent *event) {
    CUresult result = forward(call);
    if (!result)
        order_share_event(*event);
    return result;
}

// So that a wait for all work includes this.
static void mark_gate(CUstream stream) {
    engine_lock();
    struct gpu_context *context = context_current();
    engine_unlock();
    if (context)
        markers_add(context, stream, (struct marked_launch){0});
}

static CUresult wait_unseen(struct call_in_flight *call, CUstream stream) {
    writes_note_anywhere();
    CUresult result = forward(call);
    if (!result && !is_being_captured(stream_of(call, stream))) {
        order_note_unseen_wait(stream_of(call, stream));
        mark_gate(stream_of(call, stream));
    }
    return result;
}

static CUresult wait_for_semaphores(struct call_in_flight *call) {
    return wait_unseen(call, (CUstream)call->arguments[3]);
}

struct host_function {
    struct callback *callback;
    void *function, *data;
};

static void run_host_function(void *argument) {
    struct host_function *given = argument;
    callback_begin(given->callback);
    ((CUhostFn)given->function)(given->data);
    callback_end(given->callback);
    free(given);
}

static void run_callback(CUstream stream, CUresult status, void *argument) {
    struct host_function *given = argument;
    callback_begin(given->callback);
    ((CUstreamCallback)given->function)(stream, status, given->data);
    callback_end(given->callback);
    free(given);
}

static CUresult add_host_function(struct call_in_flight *call, CUstream stream, void *function,
                                  void *data) {
    stream = stream_of(call, stream);
    if (!function || is_being_captured(stream))
        return forward(call);
    struct host_function *given = NEW(struct host_function);
    *given = (struct host_function){order_submit_callback(stream), function, data};
    call->arguments[1] =
        strstr(call->name, "Callback") ? (uint64_t)run_callback : (uint64_t)run_host_function;
    call->arguments[2] = (uint64_t)given;
    CUresult result = forward(call);
    if (result) {
        callback_end(given->callback);
        free(given);
    } else {
        mark_gate(stream);
    }
    return result;
}

const struct hook stream_hooks[] = {
    HOOK(cuStreamCreate, create_stream),
    HOOK(cuStreamCreateWithPriority, create_stream),
    HOOK(cuStreamDestroy, destroy_stream),
    HOOK(cuCtxSynchronize, wait_for_context),
    HOOK(cuStreamSynchronize, wait_for_stream),
    HOOK(cuStreamQuery, wait_for_stream),
    HOOK(cuEventSynchronize, wait_for_event),
    HOOK(cuEventQuery, wait_for_event),
    HOOK(cuEventElapsedTime, time_events),
    HOOK(cuEventRecord, record_event),
    HOOK(cuEventRecordWithFlags, record_event),
    HOOK(cuStreamWaitEvent, await_event),
    HOOK(cuEventDestroy, destroy_event),
    HOOK(cuIpcGetEventHandle, export_event),
    HOOK(cuIpcOpenEventHandle, import_event),
    HOOK(cuStreamWaitValue32, wait_unseen),
    HOOK(cuStreamWaitValue64, wait_unseen),
    HOOK(cuStreamBatchMemOp, wait_unseen),
    HOOK(cuWaitExternalSemaphoresAsync, wait_for_semaphores),
    HOOK(cuLaunchHostFunc, add_host_function),
    HOOK(cuStreamAddCallback, add_host_function),
    {0},
};
