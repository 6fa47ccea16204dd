// Both APIs' entry points for pools, managed memory and batches of copies.
#include "api/device.h"
#include "api/graph/capture.h"
#include "api/memory/allocation.h"
#include "api/memory/copy.h"
#include "api/memory/pool.h"
#include "check/overlap.h"

SAME_LAYOUT(struct cudaMemPoolProps, CUmemPoolProps);
SAME_LAYOUT(struct cudaMemAccessDesc, CUmemAccessDesc);

// Evaluates an expression in which `pool` is what the handle stands for.
#define WITH_POOL(handle, expression)                \
    ({                                               \
        struct pool *pool = NULL;                    \
        pool_resolve(handle, &pool) ?: (expression); \
    })

static status graph_memory_attribute(int device, unsigned attribute, void *value, bool sets) {
    static const int IN_POOLS[] = {
        [CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT] = CU_MEMPOOL_ATTR_USED_MEM_CURRENT,
        [CU_GRAPH_MEM_ATTR_USED_MEM_HIGH] = CU_MEMPOOL_ATTR_USED_MEM_HIGH,
        [CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT] = CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT,
        [CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH] = CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH,
    };
    TRY(device_check(device));
    if (attribute >= COUNT_OF(IN_POOLS))
        return call_fail(cudaErrorInvalidValue, "there is no attribute number %u", attribute);
    return sets ? pool_set_attribute(pool_for_graphs(device), IN_POOLS[attribute], value)
                : pool_get_attribute(pool_for_graphs(device), IN_POOLS[attribute], value);
}

static status advise(uint64_t address, size_t size, unsigned advice, CUmemLocation where) {
    if (advice < CU_MEM_ADVISE_SET_READ_MOSTLY || advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY)
        return call_fail(cudaErrorInvalidValue, "there is no advice number %u", advice);
    bool uses_place =
        advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY;
    if (device_check_location((CUmemLocation){where.type, uses_place ? where.id : 0}))
        return cudaErrorInvalidValue;
    return allocation_require_managed(address, size);
}

static status prefetch(uint64_t address, size_t size, CUmemLocation where, unsigned flags,
                       CUstream handle) {
    if (flags)
        return call_fail_flags(flags);
    TRY(capture_admit_without_node(handle));
    TRY(device_check_location(where));
    return allocation_require_managed(address, size) ?: stream_take_turn(handle);
}

static void check_batch_overlap(const uint64_t *to, const uint64_t *from, const size_t *sizes,
                                size_t count) {
    struct copied_run *runs = NEW_ARRAY(struct copied_run, 2 * count);
    for (size_t i = 0; i < count; i++) {
        runs[2 * i] = (struct copied_run){to[i], to[i] == from[i] ? 0 : sizes[i], true};
        runs[2 * i + 1] = (struct copied_run){from[i], sizes[i]};
    }
    overlap_check(runs, 2 * count, true, call_name(), call_stack(NULL), memory_find);
    free(runs);
}

static status copy_batch(const uint64_t *to, const uint64_t *from, const size_t *sizes,
                         size_t count, const CUmemcpyAttributes *attributes, const size_t *firsts,
                         size_t attribute_count, CUstream handle) {
    struct stream *stream = NULL;
    if (!to || !from || !sizes || !count)
        return call_fail(cudaErrorInvalidValue, "the batch is empty");
    if (!attribute_count || !attributes || !firsts)
        return call_fail(cudaErrorInvalidValue, "the batch has no attributes");
    TRY(stream_resolve(handle, &stream));
    if (stream->is_legacy)
        return call_fail(cudaErrorInvalidValue, "a batch cannot go in the legacy default stream");
    for (size_t set = 0; set < attribute_count; set++)
        if (attributes[set].srcAccessOrder < CU_MEMCPY_SRC_ACCESS_ORDER_STREAM ||
            attributes[set].srcAccessOrder > CU_MEMCPY_SRC_ACCESS_ORDER_ANY)
            return call_fail(cudaErrorInvalidValue, "attrs[%zu].srcAccessOrder is not set", set);
    check_batch_overlap(to, from, sizes, count);
    for (size_t i = 0, set = 0; i < count; i++) {
        while (set + 1 < attribute_count && firsts[set + 1] <= i)
            set++;
        bool at_once = attributes[set].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
        TRY(copy_run(
            copy_flat(to[i], false), copy_flat(from[i], false), copy_line(sizes[i]),
            (struct copy_timing){handle, true, at_once ? SOURCE_AT_ONCE : SOURCE_IN_TURN}));
    }
    return cudaSuccess;
}

// clang-format off
PAIRED_CALLS(MemGetInfo, (size_t *free_bytes, size_t *total_bytes),
             allocation_memory_info(free_bytes, total_bytes))
PAIRED_CALLS(MemcpyBatchAsync,
             (const uint64_t *to, const uint64_t *from, const size_t *sizes, size_t count,
              const CUmemcpyAttributes *attributes, const size_t *firsts, size_t attribute_count,
              CUstream handle),
             copy_batch(to, from, sizes, count, attributes, firsts, attribute_count, handle))

// Managed memory never moves here, so hints about its place need only be valid.
PAIRED_CALLS(MemPrefetchAsync,
             (uint64_t address, size_t size, CUmemLocation where, unsigned flags, CUstream handle),
             prefetch(address, size, where, flags, handle))
PAIRED_CALLS(MemAdvise, (uint64_t address, size_t size, unsigned advice, CUmemLocation where),
             advise(address, size, advice, where))
PAIRED_CALLS(StreamAttachMemAsync,
             (CUstream handle, uint64_t address, size_t size, unsigned flags UNUSED),
             capture_admit_without_node(handle) ?: allocation_require_managed(address, size)
                                                ?: stream_take_turn(handle))

PAIRED_CALLS(DeviceGetDefaultMemPool, (CUmemoryPool *handle, int device),
             device_check(device) ?: ANSWER(handle, pool_default(device)->handle))
PAIRED_CALLS(DeviceGetMemPool, (CUmemoryPool *handle, int device),
             device_check(device) ?: ANSWER(handle, pool_current(device)->handle))
PAIRED_CALLS(DeviceSetMemPool, (int device, CUmemoryPool handle),
             device_check(device) ?: pool_set_current(device, handle))
PAIRED_CALLS(MemPoolCreate, (CUmemoryPool *handle, const CUmemPoolProps *properties),
             pool_create(handle, properties))
PAIRED_CALLS(MemPoolDestroy, (CUmemoryPool handle), pool_destroy(handle))
PAIRED_CALLS(MemPoolTrimTo, (CUmemoryPool handle, size_t keep),
             WITH_POOL(handle, pool_trim(pool, keep)))
PAIRED_CALLS(MemPoolGetAttribute, (CUmemoryPool handle, int attribute, void *value),
             WITH_POOL(handle, pool_get_attribute(pool, attribute, value)))
PAIRED_CALLS(MemPoolSetAttribute, (CUmemoryPool handle, int attribute, const void *value),
             WITH_POOL(handle, pool_set_attribute(pool, attribute, value)))
PAIRED_CALLS(MemPoolGetAccess,
             (unsigned *flags, CUmemoryPool handle, const CUmemLocation *location),
             WITH_POOL(handle, pool_get_access(pool, location, flags)))
PAIRED_CALLS(MemPoolSetAccess, (CUmemoryPool handle, const CUmemAccessDesc *list, size_t count),
             WITH_POOL(handle,
                       pool_apply_access(&pool->peers,
                                         pool->kind == OBJECT_DEVICE ? pool->device : -1, list,
                                         count)))

PAIRED_CALLS(DeviceGetGraphMemAttribute, (int device, unsigned attribute, void *value),
             graph_memory_attribute(device, attribute, value, false))
PAIRED_CALLS(DeviceSetGraphMemAttribute, (int device, unsigned attribute, void *value),
             graph_memory_attribute(device, attribute, value, true))
PAIRED_CALLS(DeviceGraphMemTrim, (int device),
             device_check(device) ?: pool_trim(pool_for_graphs(device), 0))
// clang-format on
