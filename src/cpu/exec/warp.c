#include "cpu/exec/warp.h"

#include "cpu/exec/cluster.h"
#include "cpu/exec/collective.h"

enum { POLL_COST = WARP_BUDGET / 4 };
#define NO_HORIZON ((const struct op *)UINTPTR_MAX)

static bool goes_before(const struct path *a, const struct path *b) {
    return a->frame->depth != b->frame->depth ? a->frame->depth > b->frame->depth : a->op < b->op;
}

static __attribute__((noinline)) const struct op *resume_best(struct warp *warp) {
    const struct path *best = NULL;
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        if (path->state == PATH_READY && (!best || goes_before(path, best)))
            best = path;
    if (!best)
        return NULL;
    const struct op *op = best->op;
    warp->frame = best->frame;
    warp->rows = best->frame->rows;
    warp->mask = 0;
    warp->horizon = NO_HORIZON;
    for (unsigned i = warp->path_count; i--;) {
        struct path *path = &warp->paths[i];
        if (path->state != PATH_READY || path->frame != warp->frame)
            continue;
        if (path->op == op) {
            warp->mask |= path->lanes;
            *path = warp->paths[--warp->path_count];
        } else {
            warp->horizon = MIN(warp->horizon, path->op);
        }
    }
    warp->converged = warp->mask == warp->frame->lanes;
    return op;
}

const struct op *warp_resume(struct warp *warp) {
    const struct path *only = warp->paths;
    if (warp->path_count > 1)
        return resume_best(warp);
    if (!warp->path_count || only->state != PATH_READY)
        return NULL;
    warp->path_count = 0;
    warp->frame = only->frame;
    warp->rows = only->frame->rows;
    warp->mask = only->lanes;
    warp->horizon = NO_HORIZON;
    warp->converged = only->lanes == only->frame->lanes;
    return only->op;
}

const struct op *warp_wait(struct warp *warp, const struct op *op, enum path_state state) {
    warp_park(warp, (struct path){op, warp->frame, warp->mask, state, 0});
    return warp_resume(warp);
}

const struct op *warp_sleep(struct warp *warp, const struct op *op, const struct op *next,
                            uint64_t mbarrier) {
    warp->poll_site = warp_site(warp, warp->frame, op);
    warp->awaited = mbarrier;
    return warp_wait(warp, next, PATH_ASLEEP);
}

void block_wake(struct block *block) {
    for (struct warp *warp = block->warps; warp < block->warps + block->launch->warp_count; warp++)
        for (struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
            if (path->state == PATH_ASLEEP)
                path->state = PATH_READY;
}

void warp_start(struct warp *warp) {
    struct frame *frame = frame_create(warp, warp->launch->entry, NULL, warp->live);
    warp_park(warp, (struct path){frame->program->ops.items, frame, warp->live, PATH_READY, 0});
    warp->has_started = true;
}

void warp_run(struct warp *warp) {
    const struct op *op = warp_resume(warp);
    // After a barrier, say, it has paused enough.
    if (op && UNLIKELY(op->run == exec_pause))
        op++;
    while (op && !warp->is_traced)
        op = op->run(op, warp);
    while (op) {
        NOTIFY(warp->launch, on_step, warp, op);
        op = op->run(op, warp);
    }
}

static void leave_all_frames(struct warp *warp, struct frame *frame, uint32_t lanes) {
    while (frame) {
        struct frame *caller = frame->caller;
        frame_leave(warp, frame, lanes);
        frame = caller;
    }
}

void warp_abandon(struct warp *warp) {
    for (; warp->path_count; warp->path_count--)
        leave_all_frames(warp, warp->paths[warp->path_count - 1].frame,
                         warp->paths[warp->path_count - 1].lanes);
}

const struct op *warp_exit_lanes(struct warp *warp, uint32_t lanes, const struct op *next) {
    if (warp->mask & ~lanes)
        warp_park(warp, (struct path){next, warp->frame, warp->mask & ~lanes, PATH_READY, 0});
    leave_all_frames(warp, warp->frame, lanes);
    warp->live &= ~lanes;
    if (warp->path_count)
        collective_retry(warp);
    barrier_note_exit(warp);
    if (UNLIKELY(warp->launch->flat_shared))
        cluster_note_exit(warp);
    return warp_resume(warp);
}

void warp_note_poll(struct warp *warp, const struct op *op, uint64_t address) {
    unsigned at = 0;
    while (at < POLLS_KEPT - 1 && warp->polled[at] != address)
        at++;
    if (warp->polled[at] == address && warp->budget > 0) {
        warp->budget -= POLL_COST;
        warp->has_polled = true;
        warp->poll_site = warp_site(warp, warp->frame, op);
        warp->awaited = 0;
    }
    for (; at; at--)
        warp->polled[at] = warp->polled[at - 1];
    warp->polled[0] = address;
}

void warp_fault(struct warp *warp, const struct op *op, struct fault fault) {
    fault.warp = warp;
    fault.op = op;
    fault.lanes = fault.lanes ? fault.lanes : warp->mask;
    NOTIFY(warp->launch, on_fault, &fault);
}

static inline const struct op *go_to(struct warp *warp, const struct op *target) {
    return LIKELY(target < warp->horizon) ? target : warp_wait(warp, target, PATH_READY);
}

const struct op *exec_jump(const struct op *op, struct warp *warp) {
    return go_to(warp, op->target);
}

const struct op *exec_branch(const struct op *op, struct warp *warp) {
    uint32_t taken = *(const uint32_t *)(warp->rows + op->sources[0]) & warp->mask;
    if (taken == warp->mask)
        return go_to(warp, op->target);
    if (!taken)
        return go_to(warp, op->otherwise);
    warp_park(warp, (struct path){op->target, warp->frame, taken, PATH_READY, 0});
    warp->mask &= ~taken;
    return warp_wait(warp, op->otherwise, PATH_READY);
}

const struct op *exec_switch(const struct op *op, struct warp *warp) {
    uint32_t astray = 0;
    EACH_BIT(lane, warp->mask) {
        uint64_t index = op_source(op, warp->rows, 0, lane);
        if (index < (uint64_t)op->offset)
            warp_park(warp, (struct path){op->targets[index], warp->frame, lane_bit(lane),
                                          PATH_READY, 0});
        else
            astray |= lane_bit(lane);
    }
    warp->mask = astray;
    return astray ? exec_trap(op, warp) : warp_resume(warp);
}

// Every back edge of a loop leads here, so lanes start each iteration together.
const struct op *exec_loop(const struct op *op, struct warp *warp) {
    if (LIKELY(--warp->budget > 0))
        return op->target;
    warp->budget = WARP_BUDGET;
    return warp_wait(warp, op->target, PATH_YIELDED);
}

const struct op *exec_pause(const struct op *op, struct warp *warp) {
    warp_park(warp, (struct path){op + 1, warp->frame, warp->mask, PATH_READY, 0});
    return NULL;
}

const struct op *exec_exit(const struct op *op, struct warp *warp) {
    return warp_exit_lanes(warp, warp->mask, op);
}

const struct op *exec_trap(const struct op *op, struct warp *warp) {
    warp_fault(warp, op, (struct fault){FAULT_TRAP});
    launch_fail(warp->launch, LAUNCH_TRAPPED);
    return exec_exit(op, warp);
}

const struct op *exec_unsupported(const struct op *op, struct warp *warp) {
    warp_fault(warp, op, (struct fault){FAULT_UNSUPPORTED, .text = op->problem});
    launch_fail(warp->launch, LAUNCH_UNSUPPORTED);
    return exec_exit(op, warp);
}

const struct op *exec_nothing(const struct op *op, struct warp *warp) {
    (void)warp;
    return op + 1;
}
