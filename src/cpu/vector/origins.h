// origins.h: checks the origins of a warp's pointers at once.
#pragma once

#include "cpu/memory/access.h"
#include "cpu/vector/lanes.h"

// Whether no lane's pointer can have come from an object other than this one.
INLINE bool origins_agree(const struct op *op, const struct warp *warp, struct place place,
                          unsigned lead) {
    if (!(op->flags & OP_HAS_ORIGIN))
        return true;
    const uint64_t *origins = SOURCE(uint64_t, SOURCE_ORIGIN);
    // In the flat layout, a shared variable's end is the next one's start.
    uint64_t size = place.object->size - object_is_shared(place.object);
    if (op->flags & OP_UNIFORM_ORIGIN)
        return origins[lead] - place.base <= size || !is_device_address(origins[lead]);
    int32_t foreign[WARP_SIZE];
    ALL_LANES_AT_ONCE(lane)
        foreign[lane] =
            (origins[lane] - place.base > size) & is_device_address(origins[lane]) ? -1 : 0;
    return !(lanes_flagged(foreign) & warp->mask);
}
