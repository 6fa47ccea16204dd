// footprint.h: estimates from samples how much of an object is in use, which for a pool may be a
// small part. Workers may add samples concurrently.
#pragma once

#include <stdint.h>

struct footprint {
    _Atomic uint64_t *_Atomic regions; // a bit for each
    _Atomic uint64_t count;
};

// Returns the estimate, in bytes.
uint64_t footprint_add(struct footprint *footprint, uint64_t object_size, uint64_t offset);
void footprint_clear(struct footprint *footprint);
