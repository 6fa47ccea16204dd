// cfg.h: a function's basic blocks, in an order that makes divergent lanes meet again.
//
// Every edge but a loop's back edge leads forward, and a loop's blocks are contiguous. So if the
// lanes furthest behind always run first, they catch up with the others at each join.
#pragma once

#include "ptx/module.h"

enum { CFG_NONE = -1 };

enum cfg_exit {
    CFG_JUMP,   // to the one successor
    CFG_BRANCH, // to the first successor if the guard of insns[end] holds, else to the second
    CFG_SWITCH, // insns[end] picks a successor by index
    CFG_STOP,   // the last instruction does not come back
    CFG_RETURN, // control runs off the end of the function
};

struct cfg_block {
    uint32_t first, end; // instructions to run without regard to their guards; may be empty
    enum cfg_exit exit;
    VEC(int32_t) successors;
    int32_t loop;     // the header of the innermost loop around it, other than one it heads
    int32_t loop_end; // for a loop's header, the loop's last block; else CFG_NONE
};

struct cfg {
    VEC(struct cfg_block) blocks; // the reachable ones; the first is the entry
};

void cfg_init(struct cfg *cfg, const struct ptx_function *function);
void cfg_deinit(struct cfg *cfg);

// Whether a bra or brx names labels of this function. If not, it is left in its block and ends it.
bool cfg_is_valid_branch(const struct ptx_function *function, const struct ptx_insn *insn);

static inline bool cfg_in_loop(const struct cfg_block *block) {
    return block->loop != CFG_NONE || block->loop_end != CFG_NONE;
}
