#include "cpu/exec/async.h"

#include "cpu/exec/warp.h"
#include "cpu/memory/access.h"

// Operations that a warp has started between one commit by any of its lanes and the next.
struct batch {
    uint32_t number;
    uint32_t lanes[2]; // that have yet to wait for its reads, and for all of it
    uint32_t unattached;
    uint32_t groups[WARP_SIZE];
};

struct group_queue {
    uint32_t committed[WARP_SIZE], batch_count;
    bool is_open; // its last batch is
    VEC(struct batch) batches;
};

struct async_work {
    struct group_queue copies, bulk;
    uint32_t signals, products_reached, products_committed, products_complete;
};

static struct async_work *work_of(struct warp *warp) {
    if (UNLIKELY(!warp->async))
        warp->async = NEW(struct async_work);
    return warp->async;
}

static struct group_queue *groups_of(struct warp *warp, enum async_queue queue) {
    return queue == QUEUE_COPY ? &work_of(warp)->copies : &work_of(warp)->bulk;
}

void async_forget(struct warp *warp) {
    vec_deinit(&warp->async->copies.batches);
    vec_deinit(&warp->async->bulk.batches);
    free(warp->async);
    warp->async = NULL;
}

struct ticket_id async_join_group(struct warp *warp, enum async_queue queue, uint32_t lanes) {
    struct group_queue *groups = groups_of(warp, queue);
    if (!groups->is_open) {
        vec_push(&groups->batches, (struct batch){groups->batch_count++});
        memcpy(vec_last(&groups->batches)->groups, groups->committed, sizeof groups->committed);
        groups->is_open = true;
    }
    struct batch *batch = vec_last(&groups->batches);
    batch->lanes[0] |= lanes;
    batch->lanes[1] |= lanes;
    batch->unattached |= lanes;
    return (struct ticket_id){batch->number, (uint8_t)queue, (uint8_t)warp->index};
}

struct ticket_id async_signal_ticket(struct warp *warp) {
    return (struct ticket_id){work_of(warp)->signals++, QUEUE_SIGNAL, (uint8_t)warp->index};
}

const struct op *exec_async_load(const struct op *op, struct warp *warp) {
    warp->ticket = async_join_group(warp, QUEUE_COPY, warp->mask);
    for (uint32_t left = warp->mask, lanes; left; left &= ~lanes) {
        uint64_t size = op_source(op, warp->rows, SOURCE_VALUES, first_lane(left));
        lanes = 0;
        EACH_BIT(lane, left)
            lanes |= op_source(op, warp->rows, SOURCE_VALUES, lane) == size ? lane_bit(lane) : 0;
        if (size)
            access_each_lane(warp, op, lanes, (uint8_t)MIN(size, op->size), EFFECT_READ,
                             transfer_load);
        for (unsigned i = 0; !size && i < op->result_count; i++)
            EACH_BIT(lane, lanes)
                op_set_result(op, warp->rows, i, lane, 0);
    }
    return op + 1;
}

const struct op *exec_async_commit(const struct op *op, struct warp *warp) {
    struct group_queue *groups = groups_of(warp, (enum async_queue)op->offset);
    EACH_BIT(lane, warp->mask)
        groups->committed[lane]++;
    groups->is_open = false;
    return op + 1;
}

static void finish(struct warp *warp, struct batch *batch, enum async_queue queue, uint32_t due) {
    uint32_t *lanes = &batch->lanes[queue != QUEUE_BULK_READ];
    if (*lanes & due)
        NOTIFY(warp->launch, on_async_wait, warp, *lanes & due,
               (struct ticket_id){batch->number, (uint8_t)queue, (uint8_t)warp->index});
    *lanes &= ~due;
}

const struct op *exec_async_wait(const struct op *op, struct warp *warp) {
    enum async_queue queue = (enum async_queue)op->offset;
    struct group_queue *groups = groups_of(warp, queue);
    uint64_t may_remain = op_source(op, warp->rows, 0, first_lane(warp->mask));
    size_t kept = 0;
    EACH(batch, &groups->batches) {
        uint32_t due = 0;
        EACH_BIT(lane, batch->lanes[queue != QUEUE_BULK_READ] & warp->mask)
            due |= groups->committed[lane] - batch->groups[lane] > may_remain ? lane_bit(lane) : 0;
        if (queue == QUEUE_BULK_WRITE)
            finish(warp, batch, QUEUE_BULK_READ, due);
        finish(warp, batch, queue, due);
        if (batch->lanes[1])
            groups->batches.items[kept++] = *batch;
    }
    groups->batches.count = kept;
    return op + 1;
}

// An earlier phase may have been told of some already, but this one must be too.
void async_attach(struct warp *warp, const struct op *op, unsigned lane, uint64_t mbarrier) {
    enum { RECENT_BATCHES = 16 };
    struct group_queue *groups = groups_of(warp, QUEUE_COPY);
    groups->is_open = false;
    for (size_t age = 0; age < groups->batches.count; age++) {
        struct batch *batch = vec_last(&groups->batches) - age;
        if (age >= RECENT_BATCHES && !(batch->unattached >> lane & 1))
            break;
        if (batch->lanes[1] >> lane & 1)
            NOTIFY(warp->launch, on_phase,
                   &(struct phase_event){PHASE_SIGNAL,
                                         warp,
                                         op,
                                         mbarrier,
                                         lane_bit(lane),
                                         {batch->number, QUEUE_COPY, (uint8_t)warp->index}});
        batch->unattached &= ~lane_bit(lane);
    }
}

struct ticket_id async_product_ticket(struct warp *warp) {
    return (struct ticket_id){work_of(warp)->products_committed, QUEUE_PRODUCT,
                              (uint8_t)(warp->index / WARPS_IN_GROUP * WARPS_IN_GROUP)};
}

bool async_product_is_complete(struct warp *warp, uint32_t number) {
    return number < work_of(warp)->products_complete;
}

// The fewest that any warp of the group has of one of its counts.
static uint32_t least_in_group(struct warp *warp, size_t field) {
    uint32_t first = async_product_ticket(warp).warp, least = UINT32_MAX;
    for (uint32_t i = first; i < MIN(first + WARPS_IN_GROUP, warp->launch->warp_count); i++)
        least = MIN(least, *(uint32_t *)((char *)work_of(&warp->block->warps[i]) + field));
    return least;
}
#define LEAST_IN_GROUP(warp, count) least_in_group(warp, offsetof(struct async_work, count))

static void tell_group(struct warp *warp, const struct op *op, int kind) {
    uint64_t barrier =
        FIRST_WARPGROUP_BARRIER + warp->block->rank * MAX_WARPS + warp->index / WARPS_IN_GROUP;
    NOTIFY(warp->launch, on_phase, &(struct phase_event){kind, warp, op, barrier, warp->mask});
}

const struct op *exec_product_arrive(const struct op *op, struct warp *warp) {
    tell_group(warp, op, PHASE_ARRIVE);
    uint32_t reached = ++work_of(warp)->products_reached;
    if (reached == LEAST_IN_GROUP(warp, products_reached)) {
        tell_group(warp, op, PHASE_COMPLETE);
        block_wake(warp->block);
    }
    return op + 1;
}

const struct op *exec_product_start(const struct op *op, struct warp *warp) {
    if (LEAST_IN_GROUP(warp, products_reached) < work_of(warp)->products_reached)
        return warp_sleep(warp, op, op, 0);
    tell_group(warp, op, PHASE_PASS);
    return op + 1;
}

const struct op *exec_product_commit(const struct op *op, struct warp *warp) {
    work_of(warp)->products_committed++;
    block_wake(warp->block);
    return op + 1;
}

const struct op *exec_product_wait(const struct op *op, struct warp *warp) {
    struct async_work *work = work_of(warp);
    struct ticket_id ticket = async_product_ticket(warp);
    uint64_t may_remain = op_source(op, warp->rows, 0, first_lane(warp->mask));
    uint32_t due = ticket.number - (uint32_t)MIN(may_remain, ticket.number);
    if (LEAST_IN_GROUP(warp, products_committed) < due)
        return warp_sleep(warp, op, op, 0);
    for (; work->products_complete < due; work->products_complete++) {
        ticket.number = work->products_complete;
        NOTIFY(warp->launch, on_async_wait, warp, warp->mask, ticket);
    }
    return op + 1;
}
