#include "check/race/log/footprint.h"

#include "base/alloc.h"

#include <stdatomic.h>

enum { REGION_BYTES = 64 << 10, LEAST_REGIONS = 16 };

uint64_t footprint_add(struct footprint *footprint, uint64_t object_size, uint64_t offset) {
    if (object_size / REGION_BYTES < LEAST_REGIONS)
        return object_size;
    if (!footprint->regions) {
        _Atomic uint64_t *regions = xcalloc(object_size / REGION_BYTES / 64 + 1, sizeof *regions);
        _Atomic uint64_t *none = NULL;
        if (!atomic_compare_exchange_strong(&footprint->regions, &none, regions))
            free((void *)regions);
    }
    uint64_t region = offset / REGION_BYTES, bit = UINT64_C(1) << region % 64;
    if (!(atomic_fetch_or(&footprint->regions[region / 64], bit) & bit))
        footprint->count++;
    return MIN(object_size, (footprint->count + LEAST_REGIONS) * REGION_BYTES);
}

void footprint_clear(struct footprint *footprint) {
    if (footprint->regions)
        free((void *)atomic_exchange(&footprint->regions, NULL));
    atomic_store_explicit(&footprint->count, 0, memory_order_relaxed);
}
