// Lanes that a check has parted may stay apart, and only activemask can tell. In a kernel that has
// one, they wait for each other.
#include "gpu/instrument/rewriter.h"

void put_parting(struct rewriter *r) {
    if (r->job->sees_convergence)
        line(r, "activemask.b32 %%wc_lanes;");
}

void put_meeting(struct rewriter *r) {
    if (r->job->sees_convergence)
        line(r, "bar.warp.sync %%wc_lanes;");
}

// Checks make a polling loop slow enough that the other lanes stop waiting for it, as they do for
// the one in grid.sync(). The barrier that follows need not bring them together again.
void put_meeting_after(struct rewriter *r, const struct ptx_insn *insn) {
    if (!r->job->sees_convergence || ptx_has(insn, MOD(ALIGNED)) ||
        (insn->opcode != OP_BAR_SYNC && insn->opcode != OP_BAR_RED))
        return;
    put_guard(r, insn);
    line(r, "bar.warp.sync -1;");
}
