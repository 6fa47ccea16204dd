// The life of contexts, their limits, and the program's captures.
#include "gpu/code/headroom.h"
#include "gpu/coverage.h"
#include "gpu/faults/faults.h"
#include "gpu/forward/forward.h"
#include "gpu/machine/modules.h"
#include "gpu/machine/sanitizer.h"
#include "gpu/memory/quarantine.h"
#include "gpu/streams/activities.h"

static void forget_context(struct gpu_context *context, struct call_in_flight *call) {
    const struct host_stack *stack = stack_of(call);
    engine_lock();
    context_retire(context);
    quarantine_forget(context);
    kernels_forget_handles();
    allocations_forget_context(context, stack);
    if (!engine.is_exiting) {
        engine.has_lost_context = false;
        faults_note_fresh_context();
    }
    engine_unlock();
}

static CUresult destroy(struct call_in_flight *call, CUcontext handle) {
    engine_lock();
    struct gpu_context *context = context_of_handle(handle);
    engine_unlock();
    faults_settle(context);
    modules_unpatch_all();
    if (context) // a pool's memory outlives it
        quarantine_empty_pools(context);
    CUresult result = forward(call);
    if (!result && context)
        forget_context(context, call);
    return result;
}

static CUresult destroy_green(struct call_in_flight *call, CUgreenCtx green) {
    CUcontext handle = NULL;
    return driver.cuCtxFromGreenCtx(&handle, green) ? forward(call) : destroy(call, handle);
}

static CUresult retain_primary(struct call_in_flight *call, CUcontext *handle) {
    CUresult result = forward(call);
    engine_lock();
    if (!result)
        context_note_primary(*handle);
    engine_unlock();
    return result;
}

static struct gpu_context *primary_of(CUdevice device) {
    struct gpu_context *context = NULL;
    for (size_t i = 0; (context = context_at(i)); i++)
        if (context->is_primary && context->device == device)
            break;
    return context;
}

static CUresult reset_primary(struct call_in_flight *call, CUdevice device) {
    struct gpu_context *context = primary_of(device);
    return context ? destroy(call, context->handle) : forward(call);
}

// Only the driver knows whether this is the last release, so the counts are taken without waiting.
static CUresult release_primary(struct call_in_flight *call, CUdevice device) {
    struct gpu_context *context = primary_of(device);
    if (context_enter(context)) {
        faults_count(context, false);
        context_leave();
    }
    unsigned flags = 0;
    int is_active = 1;
    CUresult result = forward(call);
    if (!result && context && !driver.cuDevicePrimaryCtxGetState(device, &flags, &is_active) &&
        !is_active)
        forget_context(context, call);
    return result;
}

static CUresult get_limit(struct call_in_flight *call, size_t *value, CUlimit limit) {
    CUresult result = forward(call);
    engine_lock();
    struct gpu_context *context = result ? NULL : context_current();
    if (context)
        *value = headroom_as_asked(context, limit, *value);
    engine_unlock();
    return result;
}

static CUresult set_limit(struct call_in_flight *call, CUlimit limit) {
    CUresult result = forward(call);
    engine_lock();
    struct gpu_context *context = result ? NULL : context_current();
    if (context)
        headroom_note_set(context, limit);
    engine_unlock();
    return result;
}

// In the same Python call, PyTorch resets the graph's random state in this stream. It sets that
// again in the stream of each replay, with nothing to order the two but the time that capture
// takes.
static CUresult begin_capture(struct call_in_flight *call) {
    const struct host_stack *stack = stack_of(call);
    engine_lock();
    activities_forget_latest(stack);
    engine_unlock();
    engine.captures++;
    modules_unpatch_all();
    CUresult result = forward(call);
    engine.captures -= result != CUDA_SUCCESS;
    return result;
}

static CUresult end_capture(struct call_in_flight *call, CUstream stream) {
    bool was_captured = is_being_captured(stream_of(call, stream));
    CUresult result = forward(call);
    engine.captures -= was_captured && !is_being_captured(stream_of(call, stream));
    return result;
}

static CUresult initialise(struct call_in_flight *call) {
    engine_lock();
    sanitizer_open();
    engine_unlock();
    return forward(call);
}

static CUresult get_export_table(struct call_in_flight *call) {
    engine.has_runtime = true;
    return forward(call);
}

const struct hook context_hooks[] = {
    HOOK(cuInit, initialise),
    HOOK(cuCtxDestroy, destroy),
    HOOK(cuGreenCtxDestroy, destroy_green),
    HOOK(cuDevicePrimaryCtxRetain, retain_primary),
    HOOK(cuDevicePrimaryCtxReset, reset_primary),
    HOOK(cuDevicePrimaryCtxRelease, release_primary),
    HOOK(cuCtxGetLimit, get_limit),
    HOOK(cuCtxSetLimit, set_limit),
    HOOK(cuStreamBeginCapture, begin_capture),
    HOOK(cuStreamBeginCaptureToGraph, begin_capture),
    HOOK(cuStreamBeginRecaptureToGraph, begin_capture),
    HOOK(cuStreamEndCapture, end_capture),
    HOOK(cuGetExportTable, get_export_table),
    {0},
};
