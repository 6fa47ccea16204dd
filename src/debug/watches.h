// watches.h: watchpoints on device memory. The engine's own accesses never reach the addresses that
// gdb watches, so it matches them itself, and the thread's twin then touches the address instead.
#pragma once

#include "cpu/events.h"
#include "debug/stop_requests.h"

#define ANY_BLOCK UINT64_MAX

// The lanes that set it off. Shared memory is watched in one block's cluster.
uint32_t watch_lanes(struct watch watch, const struct access *access, uint64_t block);
// What the twin must touch for such a lane.
uint64_t watch_address(struct watch watch, const struct access *access, unsigned lane);
// A hash of what the watched bytes hold, among those of the access.
uint64_t watch_contents(struct watch watch, const struct access *access);

void watches_after_access(const struct access *access);

// Of several lanes that store to one address, the last has its way.
static inline unsigned last_lane(uint32_t lanes) {
    return WARP_SIZE - 1 - (unsigned)__builtin_clz(lanes);
}
