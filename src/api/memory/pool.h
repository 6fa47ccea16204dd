// pool.h: memory pools. Addresses are not reused soon, so a pool holds no memory back; it only
// keeps the accounts that a program may ask for.
#pragma once

#include "api/call.h"

struct pool {
    CUmemoryPool handle;
    enum object_kind kind;
    int device;
    uint32_t peers; // a bit for each other device that may use its memory
    uint64_t max_size, threshold, used, most_used, held, most_held;
    int reuses[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES + 1];
    bool is_default;
};

// What a location and a kind of allocation mean for a pool.
status pool_describe(const CUmemPoolProps *properties, struct pool *pool);
status pool_create(CUmemoryPool *handle, const CUmemPoolProps *properties);
status pool_resolve(CUmemoryPool handle, struct pool **pool);
status pool_destroy(CUmemoryPool handle);

struct pool *pool_default(int device);
struct pool *pool_current(int device);
status pool_set_current(int device, CUmemoryPool handle);
struct pool *pool_for_graphs(int device);

void pool_note_use(struct pool *pool, int64_t bytes);
status pool_trim(struct pool *pool, size_t keep);
status pool_get_attribute(const struct pool *pool, int attribute, void *value);
status pool_set_attribute(struct pool *pool, int attribute, const void *value);

// Changes a set of devices as the descriptions say. The owner's own access cannot be taken away.
status pool_apply_access(uint32_t *peers, int owner, const CUmemAccessDesc *descriptions,
                         size_t count);
status pool_get_access(const struct pool *pool, const CUmemLocation *location, unsigned *flags);
