#include "api/memory/pool.h"

#include "api/device.h"
#include "api/handle.h"

enum { RESERVATION_STEP = 32 << 20 };

static struct pool *defaults[MAX_DEVICES], *chosen[MAX_DEVICES], for_graphs[MAX_DEVICES];

status pool_describe(const CUmemPoolProps *properties, struct pool *pool) {
    if (!properties)
        return call_fail_null("poolProps");
    CUmemLocation where = properties->location;
    bool is_managed = properties->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED;
    if (properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED && !is_managed)
        return call_fail(cudaErrorInvalidValue,
                         "the allocType must be cudaMemAllocationTypePinned");
    if ((!is_managed || where.type) && device_check_location(where))
        return cudaErrorInvalidValue;
    bool is_on_device = where.type == CU_MEM_LOCATION_TYPE_DEVICE;
    *pool = (struct pool){.kind = is_managed     ? OBJECT_MANAGED
                                  : is_on_device ? OBJECT_DEVICE
                                                 : OBJECT_PINNED,
                          .device = is_on_device ? where.id : 0,
                          .max_size = properties->maxSize,
                          .reuses = {0, 1, 1, 1}};
    return cudaSuccess;
}

// A pool's record stays for good, since its allocations may outlive it.
status pool_create(CUmemoryPool *handle, const CUmemPoolProps *properties) {
    struct pool described;
    TRY(pool_describe(properties, &described));
    if (!handle)
        return call_fail_null("memPool");
    struct pool *pool = NEW(struct pool);
    *pool = described;
    *handle = pool->handle = handle_create(HANDLE_POOL, pool);
    return cudaSuccess;
}

status pool_resolve(CUmemoryPool handle, struct pool **pool) {
    return handle_resolve(HANDLE_POOL, handle, pool);
}

status pool_destroy(CUmemoryPool handle) {
    struct pool *pool = NULL;
    TRY(pool_resolve(handle, &pool));
    if (pool->is_default)
        return call_fail(cudaErrorInvalidValue, "a device's default pool cannot be destroyed");
    if (chosen[pool->device] == pool)
        chosen[pool->device] = NULL;
    handle_destroy(handle);
    return cudaSuccess;
}

struct pool *pool_default(int device) {
    if (!defaults[device]) {
        CUmemoryPool handle = NULL;
        pool_create(&handle, &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED,
                                               .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}});
        defaults[device] = handle_target(HANDLE_POOL, handle);
        defaults[device]->is_default = true;
    }
    return defaults[device];
}

struct pool *pool_current(int device) {
    return chosen[device] ? chosen[device] : pool_default(device);
}

status pool_set_current(int device, CUmemoryPool handle) {
    struct pool *pool = NULL;
    TRY(pool_resolve(handle, &pool));
    if (pool->kind != OBJECT_DEVICE || pool->device != device)
        return call_fail(cudaErrorInvalidValue, "the pool's memory is not on device %d", device);
    chosen[device] = pool;
    return cudaSuccess;
}

struct pool *pool_for_graphs(int device) {
    for_graphs[device].device = device;
    for_graphs[device].threshold = UINT64_MAX;
    return &for_graphs[device];
}

void pool_note_use(struct pool *pool, int64_t bytes) {
    pool->used += (uint64_t)bytes;
    pool->held = MAX(pool->held, round_up(pool->used, RESERVATION_STEP));
    pool->most_used = MAX(pool->most_used, pool->used);
    pool->most_held = MAX(pool->most_held, pool->held);
}

static uint64_t held_if_trimmed(const struct pool *pool, uint64_t keep) {
    return round_up(MAX(pool->used, MIN(keep, pool->held)), RESERVATION_STEP);
}

status pool_trim(struct pool *pool, size_t keep) {
    pool->held = held_if_trimmed(pool, keep);
    return cudaSuccess;
}

static status check_attribute(int attribute, const void *value) {
    if (attribute < CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES ||
        attribute > CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        return call_fail(cudaErrorInvalidValue, "there is no attribute number %d", attribute);
    return value ? cudaSuccess : call_fail_null("value");
}

status pool_get_attribute(const struct pool *pool, int attribute, void *value) {
    TRY(check_attribute(attribute, value));
    const uint64_t sizes[] = {pool->threshold, held_if_trimmed(pool, pool->threshold),
                              pool->most_held, pool->used, pool->most_used};
    if (attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        *(int *)value = pool->reuses[attribute];
    else
        *(uint64_t *)value = sizes[attribute - CU_MEMPOOL_ATTR_RELEASE_THRESHOLD];
    return cudaSuccess;
}

status pool_set_attribute(struct pool *pool, int attribute, const void *value) {
    TRY(check_attribute(attribute, value));
    if (attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->reuses[attribute] = *(const int *)value;
    else if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->threshold = *(const uint64_t *)value;
    else if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH && !*(const uint64_t *)value)
        pool->most_held = held_if_trimmed(pool, pool->threshold);
    else if (attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH && !*(const uint64_t *)value)
        pool->most_used = pool->used;
    else
        return call_fail(cudaErrorInvalidValue,
                         "of the figures, only the high watermarks can be set, and only to 0");
    return cudaSuccess;
}

status pool_apply_access(uint32_t *peers, int owner, const CUmemAccessDesc *descriptions,
                         size_t count) {
    if (count && !descriptions)
        return call_fail_null("descList");
    for (const CUmemAccessDesc *d = descriptions; count; count--, d++) {
        TRY(device_check_location(d->location));
        if (d->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
            continue;
        if (d->location.id == owner && d->flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            return call_fail(cudaErrorInvalidDevice,
                             "the device that holds the memory must be able to read and write it");
        *peers = d->flags ? *peers | 1U << d->location.id : *peers & ~(1U << d->location.id);
    }
    return cudaSuccess;
}

status pool_get_access(const struct pool *pool, const CUmemLocation *location, unsigned *flags) {
    if (!location)
        return call_fail_null("location");
    TRY(device_check_location(*location));
    bool is_allowed = location->type != CU_MEM_LOCATION_TYPE_DEVICE
                          ? pool->kind != OBJECT_DEVICE
                          : (pool->kind == OBJECT_DEVICE && location->id == pool->device) ||
                                (pool->peers >> location->id & 1);
    return ANSWER(flags, is_allowed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : 0);
}
