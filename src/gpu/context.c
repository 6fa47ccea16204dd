#include "gpu/context.h"

static VEC(struct gpu_context *) contexts;
static struct map primaries; // a set of handles

struct gpu_context *context_of_handle(CUcontext handle) {
    EACH(context, &contexts)
        if ((*context)->handle == handle)
            return *context;
    return NULL;
}

static int attribute_of(const struct gpu_context *context, CUdevice_attribute attribute) {
    int value = 0;
    driver.cuDeviceGetAttribute(&value, attribute, context->device);
    return value;
}

struct gpu_context *context_current(void) {
    CUcontext handle = NULL;
    CUdevice device = 0;
    if (driver.cuCtxGetCurrent(&handle) || !handle)
        return NULL;
    struct gpu_context *context = context_of_handle(handle);
    CUstream stream = NULL;
    if (context || driver.cuCtxGetDevice(&device) ||
        driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING))
        return context;
    context = NEW(struct gpu_context);
    *context = (struct gpu_context){handle, device, .stream = stream,
                                    .is_primary = map_get(&primaries, &handle, sizeof handle)};
    context->architecture =
        (unsigned)(10 * attribute_of(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                   attribute_of(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    context->multiprocessors = attribute_of(context, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    context->reserved_shared_bytes =
        attribute_of(context, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
    context->resident_threads =
        context->multiprocessors *
        attribute_of(context, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    driver.cuDeviceTotalMem(&context->memory_bytes, device);
    vec_push(&contexts, context);
    engine_begin_device_work();
    return context;
}

void context_note_primary(CUcontext handle) {
    *map_place(&primaries, &handle, sizeof handle) = &primaries;
}

void context_retire(struct gpu_context *context) {
    context->is_gone = true;
    for (size_t i = contexts.count; i--;)
        if (contexts.items[i] == context)
            contexts.items[i] = vec_pop(&contexts);
}

bool context_enter(const struct gpu_context *context) {
    return context && !context->is_gone && !driver.cuCtxPushCurrent(context->handle);
}

void context_leave(void) {
    CUcontext popped = NULL;
    driver.cuCtxPopCurrent(&popped);
}

struct gpu_context *context_at(size_t index) {
    engine_lock();
    struct gpu_context *context = index < contexts.count ? contexts.items[index] : NULL;
    engine_unlock();
    return context;
}

bool context_copy(const struct gpu_context *context, uint64_t to, uint64_t from, size_t size) {
    return !driver.cuMemcpyAsync(to, from, size, context->stream) &&
           !driver.cuStreamSynchronize(context->stream);
}

size_t context_free_bytes(void) {
    size_t free_bytes = 0, total = 0;
    driver.cuMemGetInfo(&free_bytes, &total);
    return free_bytes;
}

uint64_t stream_identity(CUstream stream) {
    unsigned long long identity = UINT64_MAX;
    if (stream && stream != CU_STREAM_LEGACY)
        driver.cuStreamGetId(stream, &identity);
    return identity;
}
