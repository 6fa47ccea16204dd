#include "cpu/exec/special.h"

// Time moves only when it is read or slept through, so that a run repeats exactly. The step is
// large so that a timed wait of a second takes far less, and odd so that the low bits vary.
enum { CLOCK_STEP = 1009, LONGEST_SLEEP = 1000000, WARPS_PER_MULTIPROCESSOR = 64 };

uint64_t special_uniform_value(struct warp *warp, enum ptx_special special, unsigned axis) {
    const struct launch *launch = warp->launch;
    uint64_t workspace = launch->workspace ? launch->workspace->base : 0;
    uint32_t side = MAX(launch->cluster[axis], 1);
    uint32_t reserved =
        launch->flat_shared ? 0 : (uint32_t)SLOT_ADDRESS(SHARED_SLOT_RESERVED, SHARED);
    switch (special) {
    case SPECIAL_CLUSTERID: return warp->block->index[axis] / side;
    case SPECIAL_NCLUSTERID: return launch->grid[axis] / side;
    case SPECIAL_CLUSTER_CTAID: return warp->block->index[axis] % side;
    case SPECIAL_CLUSTER_NCTAID: return side;
    case SPECIAL_CLUSTER_RANK: return warp->block->rank;
    case SPECIAL_CLUSTER_SIZE: return launch->cluster_size;
    case SPECIAL_IS_EXPLICIT_CLUSTER: return launch->cluster[0] != 0;
    case SPECIAL_AGGREGATE_SMEM_SIZE:
        return RESERVED_SHARED_BYTES + launch->kernel->static_shared_bytes +
               launch->dynamic_shared_bytes;
    case SPECIAL_NTID: return launch->shape[axis];
    case SPECIAL_CTAID: return warp->block->index[axis];
    case SPECIAL_NCTAID: return launch->grid[axis];
    case SPECIAL_WARPID: return warp->index;
    case SPECIAL_NWARPID: return WARPS_PER_MULTIPROCESSOR;
    case SPECIAL_SMID: return warp->block->number % launch->multiprocessors;
    case SPECIAL_NSMID: return launch->multiprocessors;
    case SPECIAL_GRIDID: return launch->serial;
    case SPECIAL_CLOCK:
    case SPECIAL_CLOCK64:
    case SPECIAL_GLOBALTIMER:
    case SPECIAL_GLOBALTIMER_LO: return warp->clock_last_read = warp->block->clock += CLOCK_STEP;
    case SPECIAL_CLOCK_HI:
    case SPECIAL_GLOBALTIMER_HI: return warp->block->clock >> 32;
    case SPECIAL_ENVREG1: return workspace >> 32;
    case SPECIAL_ENVREG2: return (uint32_t)workspace;
    case SPECIAL_DYNAMIC_SMEM_SIZE: return launch->dynamic_shared_bytes;
    case SPECIAL_TOTAL_SMEM_SIZE:
        return launch->kernel->static_shared_bytes + launch->dynamic_shared_bytes;
    case SPECIAL_RESERVED_SMEM_0: return reserved;
    case SPECIAL_RESERVED_SMEM_1: return reserved + RESERVED_SHARED_BYTES / 4;
    default: return 0;
    }
}

static uint64_t lane_value(const struct warp *warp, enum ptx_special special, unsigned axis,
                           unsigned lane) {
    uint32_t below = lane_bit(lane) - 1;
    switch (special) {
    case SPECIAL_TID: return warp->launch->thread_index[axis][warp->index * WARP_SIZE + lane];
    case SPECIAL_LANEMASK_EQ: return lane_bit(lane);
    case SPECIAL_LANEMASK_LT: return below;
    case SPECIAL_LANEMASK_LE: return below | lane_bit(lane);
    case SPECIAL_LANEMASK_GT: return ~below ^ lane_bit(lane);
    case SPECIAL_LANEMASK_GE: return ~below;
    default: return lane;
    }
}

const struct op *exec_special(const struct op *op, struct warp *warp) {
    enum ptx_special special = (enum ptx_special)(op->offset >> 2);
    unsigned axis = op->offset & 3;
    bool varies = special_varies_by_lane(special);
    uint64_t value = varies ? 0 : special_uniform_value(warp, special, axis);
    EACH_BIT(lane, warp->mask)
        op_set_result(op, warp->rows, 0, lane,
                      varies ? lane_value(warp, special, axis, lane) : value);
    return op + 1;
}

const struct op *exec_nanosleep(const struct op *op, struct warp *warp) {
    uint64_t duration = op_source(op, warp->rows, 0, first_lane(warp->mask));
    warp->block->clock += MIN(duration, LONGEST_SLEEP);
    return op + 1;
}
