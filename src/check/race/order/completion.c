#include "check/race/order/completion.h"

#include "check/exemptions.h"

// A wait learns of the phases that are complete, and nothing of the one that is under way.
struct phases {
    struct clock *gathering, *completed;
};

static struct clock *clock_of_ticket(const struct warp *warp, struct ticket_id ticket,
                                     uint32_t lanes) {
    return clock_for_ticket(warp->block->order->serial + READS_ONLY, ticket.warp,
                            ticket_time(ticket), lanes);
}

void completion_on_wait(struct warp *warp, uint32_t lanes, struct ticket_id ticket) {
    bool is_common = ticket.queue == QUEUE_PRODUCT;
    for (uint32_t group; lanes; lanes &= ~group) {
        group = is_common ? lanes : lanes & -lanes;
        struct clock *news = clock_of_ticket(warp, ticket, is_common ? ALL_LANES : group);
        order_teach(warp, group, news);
        clock_clear(&news);
    }
}

// A warpgroup's meeting passes on only reads and completions, as a relaxed arrival does. Kernels
// rely on both: one thread releases a stage for all four warps, and each warp waits only for its
// own cp.async.
static void arrive(struct phases *phases, const struct phase_event *event) {
    const struct block_order *order = event->warp->block->order;
    const struct warp_order *w = &order->warps[event->warp->index];
    bool is_relaxed = ptx_has(event->op->insn, MOD(RELAXED)) ||
                      ptx_ops[event->op->insn->opcode].unit == UNIT_MATRIX;
    clock_absorb(&phases->gathering,
                 order_past_of(event->warp, event->lanes, is_relaxed ? ORDERS_READS : ORDERS_ALL));
    enum scope scope = event->warp->launch->cluster_size > 1 ? SCOPE_CLUSTER : SCOPE_BLOCK;
    EACH_BIT(lane, is_relaxed ? event->lanes : 0)
        clock_join(&phases->gathering, w->lanes[lane].fenced[scope]);
    if (is_relaxed)
        clock_join(&phases->gathering, order->common.fenced[scope]);
}

static void pass(const struct phases *phases, const struct phase_event *event) {
    struct warp_order *w = &event->warp->block->order->warps[event->warp->index];
    if (!ptx_has(event->op->insn, MOD(RELAXED)) || forgives_half_a_handover()) {
        order_teach(event->warp, event->lanes, phases->completed);
        return;
    }
    w->has_knowledge = true;
    EACH_BIT(lane, event->lanes)
        clock_join(&w->lanes[lane].observed[SCOPE_BLOCK], phases->completed);
}

void completion_on_phase(const struct phase_event *event) {
    struct map *table = &event->warp->block->first->order->phases;
    struct phases **place =
        (struct phases **)map_place(table, &event->barrier, sizeof event->barrier);
    struct phases *phases = *place = *place ?: ARENA_NEW(&table->keys, struct phases);
    switch (event->kind) {
    case PHASE_ARRIVE: arrive(phases, event); break;
    case PHASE_PASS: pass(phases, event); break;
    case PHASE_SIGNAL:
        clock_absorb(&phases->gathering, clock_of_ticket(event->warp, event->ticket, event->lanes));
        break;
    case PHASE_RESET: clock_clear(&phases->gathering); // fall through
    case PHASE_COMPLETE:
        clock_clear(&phases->completed);
        clock_join(&phases->completed, phases->gathering);
    }
}

void completion_end_block(struct block *block) {
    struct block_order *order = block->order;
    for (size_t i = 0; order->phases.count && i < order->phases.capacity; i++) {
        struct phases *phases = order->phases.entries[i].value;
        if (phases) {
            clock_clear(&phases->gathering);
            clock_clear(&phases->completed);
        }
    }
    if (order->phases.count)
        map_deinit(&order->phases);
}
