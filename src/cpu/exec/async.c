#include "cpu/exec/async.h"

#include "cpu/memory/access.h"

// The layout of an mbarrier is opaque to programs.
enum { COUNT_BITS = 21, COUNT_MASK = (1 << COUNT_BITS) - 1, PHASE_SHIFT = 2 * COUNT_BITS };

struct pending_copy {
    struct access write; // its lanes are those not yet complete
    uint32_t group[WARP_SIZE];
    uint64_t mbarrier, phase; // that it is tied to, if any
};

struct async_copies {
    uint32_t committed[WARP_SIZE];
    VEC(struct pending_copy *) pending;
};

static struct async_copies *copies_of(struct warp *warp) {
    if (!warp->copies)
        warp->copies = NEW(struct async_copies);
    return warp->copies;
}

void async_forget(struct warp *warp) {
    if (!warp->copies)
        return;
    EACH(copy, &warp->copies->pending)
        free(*copy);
    vec_deinit(&warp->copies->pending);
    free(warp->copies);
    warp->copies = NULL;
}

const struct op *exec_async_load(const struct op *op, struct warp *warp) {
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

static void store_and_remember(const struct access *write) {
    transfer_store(write);
    if (!write->warp->launch->watches_memory)
        return;
    struct async_copies *copies = copies_of(write->warp);
    struct pending_copy *copy = xaligned(sizeof *copy);
    copy->write = *write;
    memcpy(copy->group, copies->committed, sizeof copy->group);
    vec_push(&copies->pending, copy);
}

const struct op *exec_async_store(const struct op *op, struct warp *warp) {
    access_each_lane(warp, op, warp->mask, op->size, EFFECT_WRITE | EFFECT_ASYNC,
                     store_and_remember);
    return op + 1;
}

const struct op *exec_async_commit(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask)
        copies_of(warp)->committed[lane]++;
    return op + 1;
}

static void complete(struct pending_copy *copy, uint32_t lanes) {
    struct access done = copy->write;
    done.lanes = lanes;
    copy->write.lanes &= ~lanes;
    if (lanes)
        NOTIFY(done.warp->launch, on_copy_complete, &done, copy->mbarrier != 0);
}

static void drop_completed(struct async_copies *copies) {
    size_t kept = 0;
    EACH(copy, &copies->pending) {
        if ((*copy)->write.lanes)
            copies->pending.items[kept++] = *copy;
        else
            free(*copy);
    }
    copies->pending.count = kept;
}

const struct op *exec_async_wait(const struct op *op, struct warp *warp) {
    struct async_copies *copies = copies_of(warp);
    uint64_t may_remain = op_source(op, warp->rows, 0, first_lane(warp->mask));
    EACH(copy, &copies->pending) {
        uint32_t due = 0;
        EACH_BIT(lane, (*copy)->write.lanes & warp->mask)
            due |= copies->committed[lane] - (*copy)->group[lane] > may_remain ? lane_bit(lane) : 0;
        complete(*copy, due);
    }
    drop_completed(copies);
    return op + 1;
}

const struct op *exec_async_attach(const struct op *op, struct warp *warp) {
    struct async_copies *copies = copies_of(warp);
    EACH_BIT(lane, warp->mask) {
        uint64_t mbarrier = generic_address(op, warp, lane);
        uint64_t phase = op_source(op, warp->rows, SOURCE_VALUES, lane) >> PHASE_SHIFT;
        for (size_t i = copies->pending.count; i--;) {
            struct pending_copy *copy = copies->pending.items[i];
            if (copy->mbarrier || !(copy->write.lanes & lane_bit(lane)))
                continue;
            struct pending_copy *tied = memcpy(xaligned(sizeof *copy), copy, sizeof *copy);
            tied->write.lanes = lane_bit(lane);
            tied->mbarrier = mbarrier;
            tied->phase = phase;
            copy->write.lanes &= ~lane_bit(lane);
            vec_push(&copies->pending, tied);
        }
    }
    drop_completed(copies);
    return op + 1;
}

static void complete_phases_before(struct warp *waiter, uint64_t mbarrier, uint64_t phase) {
    for (uint32_t i = 0; i < waiter->launch->warp_count; i++) {
        struct async_copies *copies = waiter->block->warps[i].copies;
        if (!copies)
            continue;
        EACH(copy, &copies->pending)
            if ((*copy)->mbarrier == mbarrier && (*copy)->phase != phase)
                complete(*copy, (*copy)->write.lanes);
        drop_completed(copies);
    }
}

uint64_t mbarrier_updated(const struct ptx_insn *insn, uint64_t state, uint64_t count) {
    uint64_t pending = (state - count) & COUNT_MASK, phase = state >> PHASE_SHIFT;
    uint64_t expected =
        ((state >> COUNT_BITS) - (insn->opcode == OP_MBAR_DROP ? count : 0)) & COUNT_MASK;
    if (!pending) {
        pending = expected;
        phase++;
    }
    return phase << PHASE_SHIFT | expected << COUNT_BITS | pending;
}

const struct op *exec_mbarrier_fresh(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask) {
        uint64_t count = op_source(op, warp->rows, 0, lane) & COUNT_MASK;
        op_set_result(op, warp->rows, 0, lane, count << COUNT_BITS | count);
    }
    return op + 1;
}

const struct op *exec_mbarrier_test(const struct op *op, struct warp *warp) {
    uint64_t settled = 0;
    EACH_BIT(lane, warp->mask) {
        uint64_t phase = op_source(op, warp->rows, SOURCE_VALUES, lane) >> PHASE_SHIFT;
        uint64_t awaited = op_source(op, warp->rows, SOURCE_VALUES + 1, lane),
                 mbarrier = generic_address(op, warp, lane);
        bool has_passed =
            (phase ^ (ptx_has(op->insn, MOD(PARITY)) ? awaited : awaited >> PHASE_SHIFT)) & 1;
        if (has_passed && settled != mbarrier)
            complete_phases_before(warp, settled = mbarrier, phase);
        op_set_result(op, warp->rows, 0, lane, has_passed);
    }
    return op + 1;
}

const struct op *exec_mbarrier_pending(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask)
        op_set_result(op, warp->rows, 0, lane, op_source(op, warp->rows, 0, lane) & COUNT_MASK);
    return op + 1;
}
