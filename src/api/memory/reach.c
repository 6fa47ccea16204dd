#include "api/memory/reach.h"

#include "api/context.h"
#include "api/device.h"
#include "api/memory/allocation.h"
#include "api/memory/pool.h"
#include "api/memory/virtual_memory.h"

struct obstacle {
    const char *what, *advice;
};

static struct obstacle obstacle_in_reserved(const struct access *access, uint64_t offset) {
    const struct granule *granule = virtual_memory_granule(access->object, offset);
    uint32_t bit = 1U << access->warp->launch->device;
    if (!granule->physical)
        return (struct obstacle){"where no memory is mapped",
                                 "map it with cuMemMap, then call cuMemSetAccess"};
    if (!(granule->readers & bit))
        return (struct obstacle){"where this device has no access", "grant it with cuMemSetAccess"};
    if ((access->effects & EFFECT_WRITE) && !(granule->writers & bit))
        return (struct obstacle){"where this device may only read",
                                 "grant more with cuMemSetAccess"};
    return (struct obstacle){0};
}

static struct obstacle obstacle_on_peer(const struct object *object, int device) {
    const struct allocation *allocation = object->allocation;
    const char *what = "which is on another device";
    if (!allocation->pool)
        return (struct obstacle){context_reaches_peer(device, object->device) ? NULL : what,
                                 "call cudaDeviceEnablePeerAccess first, or check which device was "
                                 "current at the allocation and at the launch"};
    return (struct obstacle){(allocation->pool->peers | allocation->peers) >> device & 1 ? NULL
                                                                                         : what,
                             "memory from a pool needs cudaMemPoolSetAccess, even between peers"};
}

static void report(const struct access *access, uint32_t lanes, struct obstacle obstacle) {
    struct warp *warp = access->warp;
    const struct site *site = warp_site(warp, warp->frame, access->op);
    const char *role = effect_name(access->effects);
    struct finding_builder builder;
    if (!builder_begin(&builder, (struct occurrence){FINDING_OUT_OF_BOUNDS, site,
                                                     access->object->allocated.host,
                                                     .count = count_lanes(lanes), warp->block}))
        return;
    int64_t offset = (int64_t)(access->start + access->offsets[first_lane(lanes)]);
    builder.message.finding.message = builder_printf(
        &builder, "%u-byte %s on device %u %s, %s", access->size, role, warp->launch->device,
        builder_position(&builder, access->object, offset, access->size), obstacle.what);
    builder.message.finding.advice = obstacle.advice;
    builder_add_lane(&builder, role, role, site, warp, first_lane(lanes));
    builder_add_current_launch(&builder, warp->launch);
    builder_add_history(&builder, access->object);
    builder_send(&builder);
}

static void before_access(const struct access *access) {
    const struct object *object = access->object;
    int device = access->warp->launch->device;
    if (object->kind != OBJECT_DEVICE || !object->allocation ||
        (access->effects & EFFECT_CONFIRMED))
        return;
    struct obstacle first = {0};
    uint32_t lanes = 0;
    if (allocation_is_reserved(object)) {
        EACH_BIT(lane, access->lanes) {
            struct obstacle each =
                obstacle_in_reserved(access, access->start + access->offsets[lane]);
            lanes |= each.what ? lane_bit(lane) : 0;
            first = first.what ? first : each;
        }
    } else if (object->device != device) {
        first = obstacle_on_peer(object, device);
        lanes = access->lanes;
    }
    if (first.what)
        report(access, lanes, first);
}

void reach_attach(struct launch *launch) {
    static const struct observer observer = {.before_access = before_access};
    if ((checks.enabled & CHECK_BIT(MEMORY)) && (device_count() > 1 || virtual_memory_is_used()))
        launch_attach(launch, &observer);
}
