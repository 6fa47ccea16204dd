#include "cpu/exec/cluster.h"

#include "cpu/exec/warp.h"
#include "cpu/memory/shared_layout.h"

#define EACH_WARP_OF_CLUSTER(warp, block)                                    \
    for (uint32_t rank_ = 0; rank_ < (block)->launch->cluster_size; rank_++) \
        for (struct warp *warp = (block)->first->peers[rank_]->warps,        \
                         *end_ = warp + (block)->launch->warp_count;         \
             warp < end_; warp++)

static void tell(struct warp *warp, const struct op *op, int kind, uint32_t lanes) {
    NOTIFY(warp->launch, on_phase, &(struct phase_event){kind, warp, op, CLUSTER_BARRIER, lanes});
}

uint32_t cluster_absentees(const struct block *block) {
    uint32_t count = 0;
    EACH_WARP_OF_CLUSTER(warp, block)
    count += count_lanes(warp->live & ~warp->cluster_arrivals);
    return count;
}

static void complete_if_full(struct warp *last) {
    uint32_t arrivals = 0;
    EACH_WARP_OF_CLUSTER(warp, last->block) {
        if (warp->live & ~warp->cluster_arrivals)
            return;
        arrivals |= warp->cluster_arrivals;
    }
    if (!arrivals)
        return;
    tell(last, NULL, PHASE_COMPLETE, 0);
    EACH_WARP_OF_CLUSTER(warp, last->block) {
        warp->cluster_passes = warp->cluster_arrivals;
        warp->cluster_arrivals = 0;
    }
    for (uint32_t rank = 0; rank < last->launch->cluster_size; rank++)
        block_wake(last->block->first->peers[rank]);
}

const struct op *exec_cluster_arrive(const struct op *op, struct warp *warp) {
    warp->cluster_arrivals |= warp->mask;
    warp->cluster_passes &= ~warp->mask;
    tell(warp, op, PHASE_ARRIVE, warp->mask);
    complete_if_full(warp);
    return op + 1;
}

const struct op *exec_cluster_wait(const struct op *op, struct warp *warp) {
    if (warp->mask & ~warp->cluster_passes)
        return warp_sleep(warp, op, op, 0);
    warp->cluster_passes &= ~warp->mask;
    warp->block->has_met_cluster = true;
    tell(warp, op, PHASE_PASS, warp->mask);
    return op + 1;
}

void cluster_note_exit(struct warp *warp) {
    if (!(warp->live & ~warp->cluster_arrivals))
        complete_if_full(warp);
}

const struct op *exec_map_address(const struct op *op, struct warp *warp) {
    const uint64_t RANK_BITS = (uint64_t)UINT8_MAX << RANK_SHIFT;
    EACH_BIT(lane, warp->mask)
        op_set_result(op, warp->rows, 0, lane,
                      (op_source(op, warp->rows, 0, lane) & ~RANK_BITS) |
                          MIN(op_source(op, warp->rows, 1, lane), UINT8_MAX) << RANK_SHIFT);
    return op + 1;
}

const struct op *exec_rank_of_address(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask)
        op_set_result(op, warp->rows, 0, lane,
                      (uint32_t)op_source(op, warp->rows, 0, lane) >> RANK_SHIFT);
    return op + 1;
}

// See exec_try_cancel for the answer's words.
const struct op *exec_cancel_query(const struct op *op, struct warp *warp) {
    enum ptx_qualifier asked = op->insn->qualifiers[0];
    unsigned first = asked == QUALIFIER_IS_CANCELED   ? 3
                     : asked == QUALIFIER_FIRST_BLOCK ? 0
                                                      : asked - QUALIFIER_FIRST_X;
    EACH_BIT(lane, warp->mask) {
        uint64_t halves[] = {op_source(op, warp->rows, 0, lane),
                             op_source(op, warp->rows, 1, lane)};
        for (unsigned i = 0, word = first; i < op->result_count && word < 4; i++, word++)
            op_set_result(op, warp->rows, i, lane, (uint32_t)(halves[word / 2] >> word % 2 * 32));
    }
    return op + 1;
}
