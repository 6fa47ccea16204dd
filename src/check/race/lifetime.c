#include "check/race/lifetime.h"

#include "check/finding_builder.h"
#include "check/race/order/order.h"
#include "check/race/streams/history.h"
#include "cpu/memory/shared_layout.h"

static void report(struct block *owner, struct visitor visitor, const char *when,
                   const char *advice, bool is_doubtful) {
    struct launch *launch = owner->launch;
    const struct site *site = kernel_site(launch->kernel, visitor.site);
    const char *role = kind_writes(record_kind(visitor.first)) ? "write" : "read";
    struct launch_summary summary = summarise_launch(launch);
    struct finding_builder builder;
    if (!builder_begin(&builder,
                       (struct occurrence){FINDING_USE_AFTER_SCOPE, site, when, .count = 1, owner}))
        return;
    builder.message.finding.message =
        builder_printf(&builder, "%s%s of %s in block (%u,%u,%u), %s",
                       record_is_async(visitor.first) ? "asynchronous " : "", role,
                       builder_object(&builder, visitor.object), owner->index[0], owner->index[1],
                       owner->index[2], when);
    builder.message.finding.advice = advice;
    builder.message.finding.is_doubtful = is_doubtful;
    builder_add_thread(&builder, role, role, site, &summary,
                       record_block(visitor.first) - launch->first_block,
                       record_thread(visitor.first) + first_lane(visitor.lanes));
    builder_add_current_launch(&builder, launch);
    builder_send(&builder);
}

// Of a warp's accesses from one site, the last is the one that may come too late.
void lifetime_note_access(const struct access *access, const struct site *site) {
    struct block *block = access->warp->block, *owner = owner_of_shared(block, access->object);
    if (owner == block && !(access->effects & EFFECT_STAGED && op_is_async(access->op)))
        return;
    struct visitor visitor = {order_record(access, access_kind_of(access)), access->lanes,
                              (uint16_t)MIN(site->id, UNKNOWN_SITE), access->object};
    if (owner != block && !block->has_met_cluster)
        report(owner, visitor, "which may not have started",
               "synchronise the cluster before its blocks first touch each other's shared memory",
               false);
    for (size_t i = owner->order->visitors.count; i--;) {
        struct visitor *known = &owner->order->visitors.items[i];
        if (known->site == visitor.site && !((known->first ^ visitor.first) & RECORD_WARP)) {
            visitor.lanes |= known->first == visitor.first ? known->lanes : 0;
            *known = visitor;
            return;
        }
    }
    vec_push(&owner->order->visitors, visitor);
}

// The block lasts until its last thread exits, so it is enough that any of them knows.
static uint32_t unawaited_lanes(const struct visitor *visitor, const struct clock *known) {
    uint32_t lanes = 0;
    EACH_BIT(lane, visitor->lanes)
        lanes |= (uint32_t)!order_clock_covers(known, visitor->first, lane_bit(lane)) << lane;
    return lanes;
}

void lifetime_end_block(struct block *block) {
    struct block_order *order = block->order;
    if (!order->visitors.count)
        return;
    struct clock *known = NULL;
    for (uint32_t i = 0; i < block->launch->warp_count; i++)
        clock_absorb(&known, order_past_of(&block->warps[i], ALL_LANES, ORDERS_ALL));
    bool has_exited =
        block->launch->result == LAUNCH_OK && !block->live_warps && !order->is_out_of_time;
    EACH(visitor, &order->visitors) {
        if (!has_exited || !(visitor->lanes = unawaited_lanes(visitor, known)))
            continue;
        if (record_block(visitor->first) != order->serial)
            report(block, *visitor, "which may have exited",
                   "a block must not exit while its peers use its shared memory; synchronise the "
                   "cluster before the kernel ends",
                   false);
        else
            report(block, *visitor, "which exits without waiting for it",
                   "wait for the copy's group or mbarrier before the kernel ends", true);
    }
    clock_clear(&known);
    order->visitors.count = 0;
}
