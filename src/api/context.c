#include "api/context.h"

#include "api/device.h"
#include "api/handle.h"
#include "api/kernel/library.h"
#include "api/memory/allocation.h"
#include "api/stream/event.h"
#include "api/stream/host_function.h"
#include "api/stream/stream.h"

enum { MAX_PUSHED = 64 };

unsigned context_cache_preference;

static const size_t DEFAULT_LIMITS[] = {
    [cudaLimitStackSize] = 1024,
    [cudaLimitPrintfFifoSize] = 1 << 20,
    [cudaLimitMallocHeapSize] = 8 << 20,
    [cudaLimitDevRuntimeSyncDepth] = 2,
    [cudaLimitDevRuntimePendingLaunchCount] = 2048,
    [cudaLimitMaxL2FetchGranularity] = 64,
    [cudaLimitPersistingL2CacheSize] = 0,
};

struct context {
    int device;
    unsigned flags;
};

static struct device {
    bool runtime_holds_primary;
    status sticky;
    CUcontext primary;
    unsigned primary_users, other_contexts;
    uint32_t peers; // a bit for each device whose memory it may use
    size_t limits[COUNT_OF(DEFAULT_LIMITS)];
    bool limit_is_set[COUNT_OF(DEFAULT_LIMITS)];
} devices[MAX_DEVICES];

static bool is_initialised;

static _Thread_local struct {
    CUcontext items[MAX_PUSHED];
    unsigned count;
} stack;

static CUcontext add_context(int device, unsigned flags) {
    struct context *context = NEW(struct context);
    *context = (struct context){device, flags};
    return handle_create(HANDLE_CONTEXT, context);
}

CUcontext context_primary(int device) {
    if (!devices[device].primary)
        devices[device].primary = add_context(device, 0);
    return devices[device].primary;
}

int context_device(void) {
    const struct context *context = handle_target(HANDLE_CONTEXT, context_current());
    return context ? context->device : 0;
}

status context_device_of(CUcontext handle, int *device) {
    const struct context *context = handle_target(HANDLE_CONTEXT, handle);
    if (!context)
        return call_fail(cudaErrorDeviceUninitialized, "the context is not valid");
    return ANSWER(device, context->device);
}

static status require_valid(CUcontext context) {
    int device = 0;
    return context_device_of(context, &device);
}

status context_select_device(int device) {
    TRY(device_check(device));
    devices[device].runtime_holds_primary = true;
    return context_set_current(context_primary(device));
}

// These work in the context of the stream, event or memory that they are given.
static bool needs_no_current_context(const char *name) {
    static const char *const WORDS[] = {"Async",     "cuStream",      "cuEvent",       "cuLaunch",
                                        "cuMemFree", "cuGraphLaunch", "cuModuleUnload"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (strstr(name, WORDS[i]))
            return !strstr(name, "Create");
    return false;
}

status context_require_current(void) {
    return handle_target(HANDLE_CONTEXT, context_current())
               ? cudaSuccess
               : call_fail(cudaErrorDeviceUninitialized, "this thread has no current context");
}

status context_admit(enum api_layer layer, enum call_needs needs) {
    is_initialised |= layer == LAYER_RUNTIME;
    if (needs != NEEDS_NOTHING && !is_initialised)
        return call_fail(cudaErrorInitializationError, "cuInit has not been called");
    // Hardware lets only queries of events through.
    if (needs != NEEDS_NOTHING && host_function_is_running() && !strstr(call_name(), "EventQuery"))
        return call_fail(cudaErrorNotPermitted,
                         "a stream's callback or host function must not make CUDA calls");
    if (needs != NEEDS_CONTEXT)
        return cudaSuccess;
    if (layer == LAYER_RUNTIME && !handle_target(HANDLE_CONTEXT, context_current()))
        context_select_device(0);
    if (context_current() || !needs_no_current_context(call_name()))
        TRY(context_require_current());
    status sticky = context_error(context_device());
    return sticky ? call_fail_quietly(sticky) : cudaSuccess;
}

void context_fail(int device, status code) {
    if (!devices[device].sticky)
        devices[device].sticky = code;
}

status context_error(int device) {
    return devices[device].sticky;
}

bool context_has_failed(void) {
    for (int device = 0; device < device_count(); device++)
        if (context_error(device))
            return true;
    return false;
}

// What belongs to one context, or if that is NULL to the whole device, goes with it.
static void release_memory(int device, CUcontext context) {
    stream_drain_device(device);
    allocation_free_all(device, context, !context_error(device));
}

status context_reset(int ordinal) {
    struct device *device = &devices[ordinal];
    release_memory(ordinal, NULL);
    TRY(context_push(context_primary(ordinal)));
    library_reset_all();
    stack.count--;
    stream_destroy_all(ordinal);
    event_destroy_all(ordinal);
    device->sticky = cudaSuccess;
    device->peers = 0;
    for (int other = 0; other < device_count(); other++)
        devices[other].peers &= ~(1U << ordinal);
    memset(device->limit_is_set, 0, sizeof device->limit_is_set);
    return cudaSuccess;
}

static bool is_in_use(int device) {
    return context_primary_is_active(device) || devices[device].other_contexts;
}

status context_init_driver(unsigned flags) {
    if (flags)
        return call_fail(cudaErrorInvalidValue, "the flags must be 0");
    is_initialised = true;
    return cudaSuccess;
}

status context_retain_primary(CUcontext *context, int device) {
    TRY(ANSWER(context, context_primary(device)));
    devices[device].primary_users++;
    return cudaSuccess;
}

status context_release_primary(int device) {
    if (!devices[device].primary_users)
        return call_fail(cudaErrorDeviceUninitialized, "the primary context has not been retained");
    devices[device].primary_users--;
    return is_in_use(device) ? cudaSuccess : context_reset(device);
}

bool context_primary_is_active(int device) {
    return devices[device].primary_users || devices[device].runtime_holds_primary;
}

status context_create(CUcontext *context, unsigned flags, int device) {
    if (flags & ~(unsigned)CU_CTX_FLAGS_MASK)
        return call_fail_flags(flags);
    TRY(ANSWER(context, add_context(device, flags)));
    devices[device].other_contexts++;
    return context_push(*context);
}

status context_destroy(CUcontext context) {
    int device = 0;
    TRY(context ? context_device_of(context, &device) : call_fail_null("ctx"));
    if (context == devices[device].primary)
        return call_fail(cudaErrorDeviceUninitialized,
                         "a primary context is released with cuDevicePrimaryCtxRelease");
    release_memory(device, context);
    free(handle_target(HANDLE_CONTEXT, context));
    handle_destroy(context);
    stack.count -= context_current() == context;
    devices[device].other_contexts--;
    return is_in_use(device) ? cudaSuccess : context_reset(device);
}

// Nothing can attach to a context here. PyCUDA detaches a primary one, which a driver leaves alone.
status context_detach(CUcontext context) {
    int device = 0;
    TRY(context ? context_device_of(context, &device) : call_fail_null("ctx"));
    return context == devices[device].primary ? cudaSuccess : context_destroy(context);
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
    TRY(context ? require_valid(context) : call_fail_null("ctx"));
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

status context_set_flags(CUcontext context, unsigned flags) {
    if (flags & ~(unsigned)CU_CTX_FLAGS_MASK)
        return call_fail_flags(flags);
    TRY(require_valid(context));
    ((struct context *)handle_target(HANDLE_CONTEXT, context))->flags = flags;
    return cudaSuccess;
}

unsigned context_flags(CUcontext handle) {
    const struct context *context = handle_target(HANDLE_CONTEXT, handle);
    return context ? context->flags : 0;
}

static status require_limit(int limit) {
    return (unsigned)limit < COUNT_OF(DEFAULT_LIMITS)
               ? cudaSuccess
               : call_fail(cudaErrorInvalidValue, "there is no limit number %d", limit);
}

size_t context_limit(int device, int limit) {
    return devices[device].limit_is_set[limit] ? devices[device].limits[limit]
                                               : DEFAULT_LIMITS[limit];
}

status context_get_limit(int limit, size_t *value) {
    TRY(require_limit(limit));
    return ANSWER(value, context_limit(context_device(), limit));
}

status context_set_limit(int limit, size_t value) {
    TRY(require_limit(limit));
    devices[context_device()].limits[limit] = value;
    devices[context_device()].limit_is_set[limit] = true;
    return cudaSuccess;
}

bool context_reaches_peer(int device, int peer) {
    return device == peer || (devices[device].peers >> peer & 1);
}

status context_set_peer_access(int peer, bool is_enabled, unsigned flags) {
    int device = context_device();
    TRY(device_check(peer));
    if (flags)
        return call_fail_flags(flags);
    if (peer == device)
        return call_fail(is_enabled ? cudaErrorPeerAccessUnsupported
                                    : cudaErrorPeerAccessNotEnabled,
                         "device %d is the current device, not a peer", peer);
    // Enabling it again and ignoring the answer is how libraries make sure of it.
    if (is_enabled && context_reaches_peer(device, peer))
        return call_fail_quietly(cudaErrorPeerAccessAlreadyEnabled);
    if (!is_enabled && !context_reaches_peer(device, peer))
        return call_fail(cudaErrorPeerAccessNotEnabled, "device %d has no access to device %d",
                         device, peer);
    devices[device].peers ^= 1U << peer;
    return cudaSuccess;
}
