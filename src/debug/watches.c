#include "debug/watches.h"

#include "debug/history/history.h"
#include "debug/show.h"

static uint64_t address_of(const struct access *access, unsigned lane) {
    const struct object *object = access->object;
    uint64_t base = object->base;
    if (access->frame)
        base += SLOT_ADDRESS(access->frame->first_slot +
                                 (uint64_t)(object - access->frame->program->locals.items),
                             LOCAL);
    return base + access->start - object->offset + access->offsets[lane];
}

static bool overlaps(struct watch watch, const struct access *access, unsigned lane) {
    uint64_t address = address_of(access, lane);
    return address < watch.address + watch.size && watch.address < address + access->size;
}

static bool is_in_cluster(uint64_t number, const struct block *block) {
    for (uint32_t rank = 0; rank < block->launch->cluster_size; rank++)
        if (block->first->peers[rank]->number == number)
            return true;
    return number == ANY_BLOCK;
}

uint32_t watch_lanes(struct watch watch, const struct access *access, uint64_t block) {
    uint32_t lanes = 0;
    if (!(watch.effects & access->effects) || (access->effects & EFFECT_CONFIRMED) ||
        (object_is_shared(access->object) && !is_in_cluster(block, access->warp->block)))
        return 0;
    EACH_BIT(lane, access->lanes)
        lanes |= overlaps(watch, access, lane) ? lane_bit(lane) : 0;
    return lanes;
}

uint64_t watch_address(struct watch watch, const struct access *access, unsigned lane) {
    return watch.doorbell ?: MAX(address_of(access, lane), watch.address);
}

uint64_t watch_contents(struct watch watch, const struct access *access) {
    uint64_t hash = 0;
    EACH_BIT(lane, access->frame ? 0 : watch_lanes(watch, access, ANY_BLOCK)) {
        uint64_t address = address_of(access, lane), first = MAX(address, watch.address),
                 end = MIN(address + access->size, watch.address + watch.size);
        hash =
            hash_bytes(hash, access->data + access->offsets[lane] + (first - address), end - first);
    }
    return hash;
}

void watches_after_access(const struct access *access) {
    EACH(watch, &stop_requests.watches) {
        uint32_t lanes = watch_lanes(
            *watch, access, focus.thread.warp ? focus.thread.warp->block->number : ANY_BLOCK);
        struct thread thread = {access->warp, lanes ? last_lane(lanes) : 0};
        if (!lanes || !live_threads_position(thread).frame)
            continue;
        history.phase = PHASE_ACCESSES + thread.lane;
        show_touch(thread, watch_address(*watch, access, thread.lane));
        history.phase = PHASE_UNKNOWN;
    }
}
