#include "gpu/memory/own_memory.h"

#include "gpu/code/headroom.h"
#include "gpu/filter/scratch.h"
#include "gpu/memory/quarantine.h"

#include <sys/mman.h>

enum { POOL_CHUNK_BYTES = 1 << 20, POOL_ALIGNMENT = 16 };

struct piece {
    const struct gpu_context *context;
    uint64_t address, size;
    bool is_on_device;
};

static VEC(struct piece) pieces;

bool own_memory_give_back(void) {
    bool has_given = false;
    struct gpu_context *context = NULL;
    CUstreamCaptureMode mode = capture_relax();
    for (size_t i = 0; (context = context_at(i)); i++) {
        has_given |= quarantine_empty(context);
        has_given |= headroom_give_back(context);
        engine_lock();
        has_given |= scratch_give_back(context);
        engine_unlock();
    }
    capture_restore(mode);
    return has_given;
}

static struct pool new_device_pool(struct gpu_context *context, size_t size) {
    CUdeviceptr address = 0;
    if (driver.cuMemAlloc(&address, size) &&
        (!quarantine_empty(context) || driver.cuMemAlloc(&address, size)))
        return (struct pool){0};
    vec_push(&pieces, (struct piece){context, address, size, true});
    return (struct pool){address, NULL, size};
}

// Registered rather than allocated by the driver, so that it can be read once the context is gone.
static struct pool new_host_pool(const struct gpu_context *context, size_t size) {
    CUdeviceptr address = 0;
    size = round_up(size, PAGE_BYTES);
    void *host = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (host == MAP_FAILED)
        return (struct pool){0};
    if (driver.cuMemHostRegister(host, size, CU_MEMHOSTREGISTER_DEVICEMAP) ||
        driver.cuMemHostGetDevicePointer(&address, host, 0)) {
        munmap(host, size);
        return (struct pool){0};
    }
    vec_push(&pieces, (struct piece){context, address, size});
    return (struct pool){address, host, size};
}

static uint64_t take(struct pool *pool, size_t size) {
    if (size > pool->left)
        return 0;
    pool->left -= size;
    return pool->device + pool->left;
}

uint64_t own_device_memory(struct gpu_context *context, size_t size) {
    size = round_up(size, POOL_ALIGNMENT);
    if (size > context->device_pool.left) {
        struct pool pool = new_device_pool(context, MAX(size, POOL_CHUNK_BYTES));
        if (pool.left && !driver.cuMemsetD32Async(pool.device, 0, pool.left / 4, context->stream) &&
            !driver.cuStreamSynchronize(context->stream))
            context->device_pool = pool;
    }
    return take(&context->device_pool, size);
}

void *own_host_memory(struct gpu_context *context, size_t size, uint64_t *device_address) {
    struct pool *pool = &context->host_pool;
    size = round_up(size, POOL_ALIGNMENT);
    if (size > pool->left)
        *pool = new_host_pool(context, MAX(size, POOL_CHUNK_BYTES));
    *device_address = take(pool, size);
    return *device_address ? pool->host + pool->left : NULL;
}

uint64_t own_chunk(struct gpu_context *context, size_t size) {
    return new_device_pool(context, size).device ?: new_host_pool(context, size).device;
}

uint64_t own_device_chunk(struct gpu_context *context, size_t size) {
    return new_device_pool(context, size).device;
}

void own_memory_free(uint64_t device_chunk) {
    for (size_t i = pieces.count; i--;)
        if (pieces.items[i].address == device_chunk)
            pieces.items[i] = vec_pop(&pieces);
    driver.cuMemFree(device_chunk);
}

bool own_memory_holds(uint64_t address) {
    EACH(piece, &pieces)
        if (address - piece->address < piece->size && !piece->context->is_gone)
            return true;
    return false;
}

uint64_t own_device_bytes(const struct gpu_context *context) {
    uint64_t bytes = 0;
    EACH(piece, &pieces)
        bytes += piece->context == context && piece->is_on_device ? piece->size : 0;
    return bytes;
}
