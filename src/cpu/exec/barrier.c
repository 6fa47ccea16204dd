// Block barriers. As on hardware they count whole warps: a warp arrives once all of its live lanes
// have, wherever in the code each of them is.
#include "cpu/exec/collective.h"

enum { SOURCE_BARRIER, SOURCE_THREADS, SOURCE_VOTE };

static uint32_t reduction_result(const struct ptx_insn *insn, const struct barrier *barrier) {
    if (ptx_has(insn, MOD(POPC)))
        return barrier->votes;
    return ptx_has(insn, MOD(AND)) ? barrier->votes == barrier->voters : barrier->votes != 0;
}

static void release(struct path *path, const struct barrier *barrier) {
    if (path->op->result_count) {
        uint32_t result = reduction_result(path->op->insn, barrier);
        EACH_BIT(lane, path->lanes)
            op_set_result(path->op, path->frame->rows, 0, lane, result);
    }
    path->op++;
    path->state = PATH_READY;
    path->barrier = 0;
}

static __attribute__((noinline)) void complete(struct block *block, unsigned number) {
    struct barrier *barrier = &block->barriers[number];
    NOTIFY(block->launch, on_barrier_complete, block, number);
    for (struct warp *warp = block->warps; warp < block->warps + block->launch->warp_count; warp++)
        for (struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
            if (path->state == PATH_AT_BARRIER && path->barrier == number)
                release(path, barrier);
    *barrier = (struct barrier){0};
}

static inline void complete_if_full(struct block *block, unsigned number) {
    const struct barrier *barrier = &block->barriers[number];
    uint32_t needed =
        barrier->expected ? (barrier->expected + WARP_SIZE - 1) / WARP_SIZE : block->live_warps;
    if (barrier->warps_arrived && barrier->warps_arrived >= needed)
        complete(block, number);
}

static bool is_arriving(const struct path *path, unsigned number) {
    return path->state == PATH_ARRIVING && path->barrier == number;
}

static void arrive_if_gathered(struct warp *warp, unsigned number) {
    struct barrier *barrier = &warp->block->barriers[number];
    uint32_t gathered = 0;
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        gathered |= is_arriving(path, number) ? path->lanes : 0;
    if (gathered != warp->live)
        return;
    warp->block->used_barriers |= 1U << number;
    NOTIFY(warp->launch, on_barrier_arrive, warp, number);
    for (struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        const struct op *op = path->op;
        barrier->expected =
            (uint32_t)op_source(op, path->frame->rows, SOURCE_THREADS, first_lane(path->lanes));
        if (op->source_count > SOURCE_VOTE) {
            barrier->votes += count_lanes(
                *(const uint32_t *)(path->frame->rows + op->sources[SOURCE_VOTE]) & path->lanes);
            barrier->voters += count_lanes(path->lanes);
        }
        path->state = PATH_AT_BARRIER;
        if (op->insn->opcode == OP_BAR_ARRIVE)
            release(path, barrier);
    }
    barrier->warps_arrived++;
    complete_if_full(warp->block, number);
}

const struct op *exec_barrier(const struct op *op, struct warp *warp) {
    unsigned number =
        op_source(op, warp->rows, SOURCE_BARRIER, first_lane(warp->mask)) % BARRIER_COUNT;
    warp_park(warp, (struct path){op, warp->frame, warp->mask, PATH_ARRIVING, (uint8_t)number});
    arrive_if_gathered(warp, number);
    return warp_resume(warp);
}

void barrier_note_exit(struct warp *warp) {
    if (warp->live) {
        if (warp->path_count && warp->paths[0].state == PATH_ARRIVING)
            arrive_if_gathered(warp, warp->paths[0].barrier);
        return;
    }
    warp->block->live_warps--;
    EACH_BIT(number, warp->block->used_barriers)
        complete_if_full(warp->block, number);
}
