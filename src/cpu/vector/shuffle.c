// Shuffles and votes in which the whole warp takes part. Any other goes to exec_collective.
#include "cpu/exec/collective.h"
#include "cpu/vector/lanes.h"

const struct op *VECTOR(exec_shuffle)(const struct op *op, struct warp *warp) {
    if (warp->mask != ALL_LANES)
        return exec_collective(op, warp);
    struct path running = {op, warp->frame, ALL_LANES, PATH_AT_WARP_SYNC, 0};
    struct exchange exchange = {warp, &running, 1, ALL_LANES};
    enum ptx_modifier mode = ptx_which(op->insn, MOD_RANGE(UP, IDX));
    const uint32_t *b = SOURCE(uint32_t, 1), *c = SOURCE(uint32_t, 2);
    uint32_t values[WARP_SIZE];
    int32_t is_in_range[WARP_SIZE];
    memcpy(values, SOURCE(uint32_t, 0), sizeof values);
    memcpy(exchange.members, SOURCE(uint32_t, 3), sizeof exchange.members);
    ALL_LANES_AT_ONCE(lane)
        is_in_range[lane] =
            -shuffle_source(mode, (int)lane, b[lane], c[lane], &exchange.source[lane]);
    NOTIFY(warp->launch, on_exchange, &exchange);
    uint32_t *results = (uint32_t *)(warp->rows + op->results[0]);
    EACH_LANE(lane)
        results[lane] = values[exchange.source[lane]];
    if (op->result_count > 1)
        *(uint32_t *)(warp->rows + op->results[1]) = lanes_flagged(is_in_range);
    return op + 1;
}

const struct op *VECTOR(exec_vote)(const struct op *op, struct warp *warp) {
    const uint32_t *members = SOURCE(uint32_t, 1);
    uint32_t common = warp->mask, ayes = *SOURCE(uint32_t, 0);
    ALL_LANES_AT_ONCE(lane)
        common &= members[lane];
    if (common != ALL_LANES)
        return exec_collective(op, warp);
    struct path running = {op, warp->frame, ALL_LANES, PATH_AT_WARP_SYNC, 0};
    struct exchange exchange = {warp, &running, 1, ALL_LANES};
    memcpy(exchange.members, members, sizeof exchange.members);
    NOTIFY(warp->launch, on_exchange, &exchange);
    uint32_t outcome = vote_outcome(op->insn, ayes, ALL_LANES);
    if (op->result_widths[0] == WIDTH_PREDICATE)
        set_predicate(op, warp, outcome & 1 ? ALL_LANES : 0);
    else
        SET_RESULT(uint32_t, 0, outcome);
    return op + 1;
}
