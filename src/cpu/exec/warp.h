// warp.h: how a warp's lanes part and meet again.
//
// One group of lanes runs; the rest wait as paths. The path deepest in calls, and then earliest
// in the code, goes next, which brings lanes together at joins. A path that loops for long gives
// way to the others, so every lane makes progress.
#pragma once

#include "cpu/events.h"

enum { WARP_BUDGET = 1 << 16 };

void warp_start(struct warp *warp);
// Runs until no path is ready.
void warp_run(struct warp *warp);
// Gives up the warp's frames, whatever its lanes were doing.
void warp_abandon(struct warp *warp);

// Field by field, since copying a structure that has only just been built stalls the processor.
static inline void warp_park(struct warp *warp, struct path path) {
    struct path *place = warp->paths, *end = place + warp->path_count;
    for (; place < end; place++) {
        if (place->op == path.op && place->frame == path.frame && place->state == path.state &&
            place->barrier == path.barrier) {
            place->lanes |= path.lanes;
            return;
        }
    }
    place->op = path.op;
    place->frame = path.frame;
    place->lanes = path.lanes;
    place->state = path.state;
    place->barrier = path.barrier;
    warp->path_count++;
}

// Makes the best ready path the running one, and returns its operation; NULL if none is ready.
const struct op *warp_resume(struct warp *warp);
// Parks the running lanes at `op` and resumes.
const struct op *warp_wait(struct warp *warp, const struct op *op, enum path_state state);
// Likewise, until a barrier in memory, the cluster's barrier or a wgmma gets further. Lanes that
// nothing wakes go on in their block's next turn, and must then look again.
const struct op *warp_sleep(struct warp *warp, const struct op *op, const struct op *next,
                            uint64_t mbarrier);
void block_wake(struct block *block);

// Ends some of the running lanes. If any remain they go on to `next`.
const struct op *warp_exit_lanes(struct warp *warp, uint32_t lanes, const struct op *next);

// A read that changed nothing. Repeating it soon ends the warp's turn, since it must be waiting.
void warp_note_poll(struct warp *warp, const struct op *op, uint64_t address);
void warp_fault(struct warp *warp, const struct op *op, struct fault fault);

struct frame *frame_create(struct warp *warp, const struct program *program, struct frame *caller,
                           uint32_t lanes);
// Takes lanes out of a frame, and recycles it when none are left.
void frame_leave(struct warp *warp, struct frame *frame, uint32_t lanes);

op_handler exec_jump, exec_branch, exec_switch, exec_loop, exec_exit, exec_trap, exec_unsupported;
op_handler exec_call, exec_return, exec_nothing;
// Ends the warp's turn, though it stays ready.
op_handler exec_pause;
