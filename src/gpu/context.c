#include "gpu/context.h"

#include "gpu/allocations.h"
#include "gpu/faults.h"
#include "gpu/forward/forward.h"
#include "gpu/instrument/layout.h"
#include "gpu/kernels.h"
#include "gpu/quarantine.h"

#include <sys/mman.h>

enum { POOL_CHUNK_BYTES = 1 << 20, POOL_ALIGNMENT = 256 };

static VEC(struct context *) contexts;
static struct map primaries; // a set of handles

static struct context *find_context(CUcontext handle) {
    EACH(context, &contexts)
        if ((*context)->handle == handle)
            return *context;
    return NULL;
}

static int attribute_of(const struct context *context, CUdevice_attribute attribute) {
    int value = 0;
    driver.cuDeviceGetAttribute(&value, attribute, context->device);
    return value;
}

struct context *context_current(void) {
    CUcontext handle = NULL;
    CUdevice device = 0;
    if (driver.cuCtxGetCurrent(&handle) || !handle)
        return NULL;
    struct context *context = find_context(handle);
    CUstream stream = NULL;
    if (context || driver.cuCtxGetDevice(&device) ||
        driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING))
        return context;
    context = NEW(struct context);
    *context = (struct context){handle, device, .stream = stream,
                                .is_primary = map_get(&primaries, &handle, sizeof handle)};
    context->architecture =
        (unsigned)(10 * attribute_of(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                   attribute_of(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    context->multiprocessors = attribute_of(context, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    context->reserved_shared_bytes =
        attribute_of(context, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
    vec_push(&contexts, context);
    engine_begin_device_work();
    return context;
}

bool context_enter(const struct context *context) {
    return context && !context->is_gone && !driver.cuCtxPushCurrent(context->handle);
}

void context_leave(void) {
    CUcontext popped = NULL;
    driver.cuCtxPopCurrent(&popped);
}

CUresult context_settle(struct context *context) {
    if (!context_enter(context))
        return CUDA_SUCCESS;
    CUresult result = driver.cuCtxSynchronize();
    faults_count(context, true);
    context_leave();
    return result;
}

static struct context *context_at(size_t index) {
    engine_lock();
    struct context *context = index < contexts.count ? contexts.items[index] : NULL;
    engine_unlock();
    return context;
}

void contexts_settle_all(void) {
    struct context *context = NULL;
    for (size_t i = 0; !engine.captures && (context = context_at(i)); i++) {
        struct call_in_flight call = {"waiting for the device at exit", .is_quiet = true};
        CUresult result = context_settle(context);
        if (result)
            report_call_failure(&call, result);
    }
}

static uint64_t take(struct pool *pool, size_t size) {
    pool->left -= size;
    return pool->device + pool->left;
}

uint64_t context_device_memory(struct context *context, size_t size) {
    struct pool *pool = &context->device_pool;
    size = round_up(size, POOL_ALIGNMENT);
    if (size > pool->left) {
        CUdeviceptr chunk = 0;
        size_t chunk_size = MAX(size, POOL_CHUNK_BYTES);
        if (driver.cuMemAlloc(&chunk, chunk_size) ||
            driver.cuMemsetD32Async(chunk, 0, chunk_size / 4, context->stream) ||
            driver.cuStreamSynchronize(context->stream))
            return 0;
        *pool = (struct pool){chunk, NULL, chunk_size};
    }
    return take(pool, size);
}

// Registered rather than allocated by the driver, so that it can be read once the context is gone.
void *context_host_memory(struct context *context, size_t size, uint64_t *device_address) {
    struct pool *pool = &context->host_pool;
    size = round_up(size, POOL_ALIGNMENT);
    if (size > pool->left) {
        CUdeviceptr mapped = 0;
        size_t chunk_size = round_up(MAX(size, POOL_CHUNK_BYTES), PAGE_BYTES);
        void *chunk =
            mmap(NULL, chunk_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (chunk == MAP_FAILED)
            return NULL;
        if (driver.cuMemHostRegister(chunk, chunk_size, CU_MEMHOSTREGISTER_DEVICEMAP) ||
            driver.cuMemHostGetDevicePointer(&mapped, chunk, 0)) {
            munmap(chunk, chunk_size);
            return NULL;
        }
        *pool = (struct pool){mapped, chunk, chunk_size};
    }
    *device_address = take(pool, size);
    return pool->host + pool->left;
}

bool context_copy(const struct context *context, uint64_t to, uint64_t from, size_t size) {
    return !driver.cuMemcpyAsync(to, from, size, context->stream) &&
           !driver.cuStreamSynchronize(context->stream);
}

static void forget_context(struct context *context, struct call_in_flight *call) {
    engine_lock();
    context->is_gone = true;
    quarantine_forget(context);
    kernels_forget_handles();
    allocations_forget_context(context, stack_of(call));
    for (size_t i = contexts.count; i--;)
        if (contexts.items[i] == context)
            contexts.items[i] = vec_pop(&contexts);
    if (!engine.is_exiting) {
        engine.has_lost_context = false;
        faults_note_fresh_context();
    }
    engine_unlock();
}

static CUresult destroy(struct call_in_flight *call, CUcontext handle) {
    engine_lock();
    struct context *context = find_context(handle);
    engine_unlock();
    context_settle(context);
    CUresult result = forward(call);
    if (!result && context)
        forget_context(context, call);
    return result;
}

static CUresult retain_primary(struct call_in_flight *call, CUcontext *handle) {
    CUresult result = forward(call);
    engine_lock();
    if (!result)
        *map_place(&primaries, handle, sizeof *handle) = &primaries;
    engine_unlock();
    return result;
}

static struct context *primary_of(CUdevice device) {
    struct context *context = NULL;
    for (size_t i = 0; (context = context_at(i)); i++)
        if (context->is_primary && context->device == device)
            break;
    return context;
}

static CUresult reset_primary(struct call_in_flight *call, CUdevice device) {
    struct context *context = primary_of(device);
    return context ? destroy(call, context->handle) : forward(call);
}

// Only the driver knows whether this is the last release, so the counts are taken without waiting.
static CUresult release_primary(struct call_in_flight *call, CUdevice device) {
    struct context *context = primary_of(device);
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

static CUresult synchronize(struct call_in_flight *call) {
    CUresult result = forward(call);
    if (faults_await_counting()) {
        engine_lock();
        faults_count(context_current(), starts_with(call->name, "cuCtx"));
        engine_unlock();
    }
    return result;
}

static CUresult begin_capture(struct call_in_flight *call) {
    engine.captures++;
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

static CUresult get_export_table(struct call_in_flight *call) {
    engine.has_runtime = true;
    return forward(call);
}

const struct hook context_hooks[] = {
    HOOK(cuCtxDestroy, destroy),
    HOOK(cuDevicePrimaryCtxRetain, retain_primary),
    HOOK(cuDevicePrimaryCtxReset, reset_primary),
    HOOK(cuDevicePrimaryCtxRelease, release_primary),
    HOOK(cuCtxSynchronize, synchronize),
    HOOK(cuStreamSynchronize, synchronize),
    HOOK(cuStreamBeginCapture, begin_capture),
    HOOK(cuStreamBeginCaptureToGraph, begin_capture),
    HOOK(cuStreamEndCapture, end_capture),
    HOOK(cuGetExportTable, get_export_table),
    {0},
};
