// collective.h: instructions at which threads wait for each other, in a warp or in a block.
#pragma once

#include "cpu/exec/warp.h"

// Shuffles, votes, matches, reductions and warp barriers. The member mask is the last source.
op_handler exec_collective, exec_activemask;
// Finds the lane that one reads. Returns false if that is out of range, so that it reads itself.
static inline bool shuffle_source(enum ptx_modifier mode, int lane, uint32_t b, uint32_t c,
                                  uint8_t *source) {
    int delta = (int)(b & 31), segment = (int)(c >> 8 & 31);
    int bound = (lane & segment) | ((int)(c & 31) & ~segment);
    int from = mode == MODIFIER_UP     ? lane - delta
               : mode == MODIFIER_DOWN ? lane + delta
               : mode == MODIFIER_BFLY ? lane ^ delta
                                       : (lane & segment) | (delta & ~segment);
    bool in_range = mode == MODIFIER_UP ? from >= bound : from <= bound;
    *source = (uint8_t)(in_range ? from : lane);
    return in_range;
}

uint32_t vote_outcome(const struct ptx_insn *insn, uint32_t ayes, uint32_t group);

// Whether the lanes only meet, and exchange no values. A matrix instruction begins in this way.
static inline bool only_meets(const struct ptx_insn *insn) {
    return insn->opcode == OP_BAR_WARP || insn->opcode == OP_MAP_COPY ||
           ptx_ops[insn->opcode].unit == UNIT_MATRIX;
}
// Completes those that were waiting only for lanes that have now exited.
void collective_retry(struct warp *warp);

// Block barriers. Their sources are the barrier's number, the thread count or 0, and a predicate.
op_handler exec_barrier;
void barrier_note_exit(struct warp *warp);
