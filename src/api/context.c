#include "api/context.h"

#include "api/allocation.h"
#include "api/handle.h"
#include "api/library.h"
#include "api/stream.h"
#include "check/faults.h"

enum { MAX_PUSHED = 64 };

unsigned context_flags;

static const size_t DEFAULT_LIMITS[] = {
    [cudaLimitStackSize] = 1024,
    [cudaLimitPrintfFifoSize] = 1 << 20,
    [cudaLimitMallocHeapSize] = 8 << 20,
    [cudaLimitDevRuntimeSyncDepth] = 2,
    [cudaLimitDevRuntimePendingLaunchCount] = 2048,
    [cudaLimitMaxL2FetchGranularity] = 64,
    [cudaLimitPersistingL2CacheSize] = 0,
};

static struct {
    bool is_initialised, runtime_holds_primary;
    status sticky;
    CUcontext primary;
    unsigned primary_users, other_contexts;
    size_t limits[COUNT_OF(DEFAULT_LIMITS)];
    bool limit_is_set[COUNT_OF(DEFAULT_LIMITS)];
} device;

static _Thread_local struct {
    CUcontext items[MAX_PUSHED];
    unsigned count;
} stack;

static CUcontext primary(void) {
    if (!device.primary)
        device.primary = handle_create(HANDLE_CONTEXT, &device);
    return device.primary;
}

status context_admit(enum api_layer layer, enum call_needs needs) {
    device.is_initialised |= layer == LAYER_RUNTIME;
    if (needs != NEEDS_NOTHING && !device.is_initialised)
        return call_fail(cudaErrorInitializationError, "cuInit has not been called");
    if (needs != NEEDS_CONTEXT)
        return cudaSuccess;
    if (layer == LAYER_RUNTIME && !handle_target(HANDLE_CONTEXT, context_current())) {
        device.runtime_holds_primary = true;
        context_set_current(primary());
    }
    if (!handle_target(HANDLE_CONTEXT, context_current()))
        return call_fail(cudaErrorDeviceUninitialized, "this thread has no current context");
    return device.sticky ? call_fail_quietly(device.sticky) : cudaSuccess;
}

int context_device(void) {
    return 0;
}

void context_fail(status code) {
    device.sticky = code;
}

bool context_has_failed(void) {
    return device.sticky;
}

status context_reset(void) {
    stream_synchronize_device();
    if (!device.sticky)
        report_leaks();
    library_reset_all();
    allocation_free_all();
    stream_destroy_all();
    device.sticky = cudaSuccess;
    memset(device.limit_is_set, 0, sizeof device.limit_is_set);
    return cudaSuccess;
}

static status reset_if_unused(void) {
    return context_primary_is_active() || device.other_contexts ? cudaSuccess : context_reset();
}

status context_init_driver(unsigned flags) {
    if (flags)
        return call_fail(cudaErrorInvalidValue, "the flags must be 0");
    device.is_initialised = true;
    return cudaSuccess;
}

status context_retain_primary(CUcontext *context) {
    TRY(ANSWER(context, primary()));
    device.primary_users++;
    return cudaSuccess;
}

status context_release_primary(void) {
    if (!device.primary_users)
        return call_fail(cudaErrorDeviceUninitialized, "the primary context has not been retained");
    device.primary_users--;
    return reset_if_unused();
}

bool context_primary_is_active(void) {
    return device.primary_users || device.runtime_holds_primary;
}

status context_create(CUcontext *context) {
    TRY(ANSWER(context, handle_create(HANDLE_CONTEXT, &device)));
    device.other_contexts++;
    return context_push(*context);
}

static status require_valid(CUcontext context) {
    return handle_target(HANDLE_CONTEXT, context)
               ? cudaSuccess
               : call_fail(cudaErrorDeviceUninitialized, "the context is not valid");
}

status context_destroy(CUcontext context) {
    TRY(require_valid(context == device.primary ? NULL : context));
    handle_destroy(context);
    stack.count -= context_current() == context;
    device.other_contexts--;
    return reset_if_unused();
}

CUcontext context_current(void) {
    return stack.count ? stack.items[stack.count - 1] : NULL;
}

status context_set_current(CUcontext context) {
    if (context)
        TRY(require_valid(context));
    stack.count -= stack.count > 0;
    return context ? context_push(context) : cudaSuccess;
}

status context_push(CUcontext context) {
    TRY(require_valid(context));
    if (stack.count == MAX_PUSHED)
        return call_refuse(cudaErrorMemoryAllocation,
                           "more than %d contexts are pushed on one thread; pop each after use",
                           MAX_PUSHED);
    stack.items[stack.count++] = context;
    return cudaSuccess;
}

status context_pop(CUcontext *context) {
    if (!stack.count)
        return call_fail(cudaErrorDeviceUninitialized, "this thread has no current context");
    if (context)
        *context = context_current();
    stack.count--;
    return cudaSuccess;
}

static status require_limit(int limit) {
    return (unsigned)limit < COUNT_OF(DEFAULT_LIMITS)
               ? cudaSuccess
               : call_fail(cudaErrorInvalidValue, "there is no limit number %d", limit);
}

static size_t limit_value(int limit) {
    return device.limit_is_set[limit] ? device.limits[limit] : DEFAULT_LIMITS[limit];
}

status context_get_limit(int limit, size_t *value) {
    TRY(require_limit(limit));
    return ANSWER(value, limit_value(limit));
}

status context_set_limit(int limit, size_t value) {
    TRY(require_limit(limit));
    device.limits[limit] = value;
    device.limit_is_set[limit] = true;
    return cudaSuccess;
}

uint64_t context_heap_limit(void) {
    return limit_value(cudaLimitMallocHeapSize);
}
