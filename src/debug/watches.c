// Watchpoints on device memory. The engine's own accesses never reach the addresses that gdb
// watches, so it matches them here, and the thread's twin then touches the address in its stead.
#include "debug/show.h"
#include "debug/stop_requests.h"
#include "debug/stops.h"

// Shared memory is watched in the block that has the focus.
static bool is_visible(const struct access *access) {
    if (!object_is_shared(access->object))
        return object_is_global(access->object);
    return !focus.thread.warp || focus.thread.warp->block == access->warp->block;
}

static void match(const struct access *access, struct watch watch) {
    uint64_t base = access->object->base + access->start - access->object->offset;
    // Of several lanes that store to one address, the last has its way.
    for (unsigned lane = WARP_SIZE; lane--;) {
        uint64_t address = base + access->offsets[lane], first = MAX(address, watch.address);
        struct thread thread = {access->warp, lane};
        if (!(access->lanes & lane_bit(lane)) || first >= address + access->size ||
            first >= watch.address + watch.size || !live_threads_position(thread).frame)
            continue;
        show_touch(thread, watch.doorbell ?: first);
        return;
    }
}

static void after_access(const struct access *access) {
    if (LIKELY(!stop_requests.watches.count) || access->warp->launch != live_threads.launch ||
        (access->effects & EFFECT_CONFIRMED) || !is_visible(access))
        return;
    EACH(watch, &stop_requests.watches)
        if (watch->effects & access->effects)
            match(access, *watch);
}

static void on_block_end(struct block *block) {
    show_forget_block(block);
    live_threads_remove(block);
}

const struct observer stop_observer = {
    .on_block_begin = live_threads_add,
    .on_block_end = on_block_end,
    .after_access = after_access,
};
