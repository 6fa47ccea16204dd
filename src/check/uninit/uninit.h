// uninit.h: follows meaningless values to their uses: unwritten memory, absent lanes, divisions by
// zero and NaNs.
//
// A warp runs at full speed until it first holds such a value. From then on it is traced: each
// operation's effect on the taints of its registers is worked out before it runs.
#pragma once

#include "check/uninit/definedness.h"

extern const struct observer taint_observer;
// For divisions alone. It watches no access until there is one by zero.
extern const struct observer division_observer;

// The rest is for this folder, and for the replay of racy reads.

enum { FOLLOWED_VARIABLES = 16 };

struct block_taint {
    struct definedness *shared;
    struct progress {
        const struct object *variable;
        uint64_t first_gap, end; // its words below the first are written
    } progress[FOLLOWED_VARIABLES];
};

static inline struct definedness *record_of(const struct access *access) {
    return object_is_shared(access->object) ? access->warp->block->first->taint->shared
                                            : access->object->definedness;
}

// Mirrors a frame, row for row. A word's taint is valid only if its lane's bit is set.
struct frame_taint {
    uint32_t *lanes;
    uint32_t *untouched; // lanes whose word of local memory is wholly unwritten, and has no entry
    uint64_t *bits;      // by row, then lane
    cause_id *causes;
    uint32_t steered; // lanes that are between a branch on a taint and its join
    struct tainted_branch {
        const struct branch_region *region;
        cause_id cause;
    } steerings[WARP_SIZE];
    uint32_t looked_up; // lanes whose current load has a tainted index into a table
    cause_id index_cause;
    bool is_dirty; // some row beyond local memory may be tainted
};

static inline uint32_t tainted_lanes(const struct frame *frame, uint32_t offset) {
    return frame->taint->lanes[offset / ROW_BYTES];
}

static inline void clean_lanes(const struct frame *frame, uint32_t offset, uint32_t lanes) {
    frame->taint->lanes[offset / ROW_BYTES] &= ~lanes;
}

// `offset` is that of a register, or of a word of local memory.
struct taint row_taint(const struct frame *frame, uint32_t offset, unsigned lane);
void set_row_taint(struct warp *warp, const struct frame *frame, uint32_t offset, unsigned lane,
                   struct taint taint);

uint32_t lanes_storing_taints(const struct access *access);

// lane.c. `at` counts bytes into the lane's access, and `size` is at most 8.
struct taint read_taint(const struct access *access, unsigned lane, unsigned at, unsigned size);
void store_taint(const struct access *access, unsigned lane, unsigned at, struct taint taint);
struct taint atomic_outcome(const struct access *access, unsigned lane, struct taint old);
// frames.c
void taint_on_frame_begin(struct warp *warp, struct frame *frame);
void taint_on_row_copy(const struct row_copy *copy);
// matrix.c. Returns whether the operation was one that moves taints between lanes.
bool taint_step_matrix(struct warp *warp, const struct op *op);
// flow.c
void report_row(struct warp *warp, const struct op *op, uint32_t offset, uint32_t lanes,
                enum taint_use use);
void taint_on_step(struct warp *warp, const struct op *op);
void taint_on_invalid(struct warp *warp, const struct op *op, uint32_t lanes);
void taint_on_exchange(const struct exchange *exchange);
