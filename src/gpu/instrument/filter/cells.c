// Puts each access to its cells, and keeps the thread's key up to date; cells.ptx has both. Also
// tests that threads meet where they should.
#include "gpu/instrument/rewriter.h"

enum { KIND_READ = 1, KIND_ATOMIC = 2, KIND_WRITE = 3, ON_EACH_LEVEL = 0x15 };
// No barrier orders a read through the read-only cache, so it counts as another block's.
enum { MANY_BLOCKS = 1 << 18 };
enum { WARP_PHASE_STEP = 1 << 19, PHASE_STEP = 1 << 23 };

void put_cells_start(struct rewriter *r) {
    line(r, "ld.param.u64 %%wc_fmap, [__wc_extra+%zu];", offsetof(struct launch_extra, cells));
    line(r, "ld.global.nc.u64 %%wc_fsources, [%%wc_fmap+%zu];", offsetof(struct cell_map, sources));
    put_support_call(r, "enter", (const char *[]){"%wc_fmap", NULL},
                     (const char *[]){"%wc_ft", "%wc_fslot", NULL});
    line(r, "mov.b64 {%%wc_flow, %%wc_fhigh}, %%wc_ft;");
}

static unsigned kind_of(const struct use *use, enum ptx_space space) {
    const struct ptx_insn *insn = use->insn;
    bool is_atomic = is_device_atomic(insn) ||
                     (space == SPACE_SHARED && (insn->opcode == OP_ATOM || insn->opcode == OP_RED));
    return is_atomic ? KIND_ATOMIC : use->writes ? KIND_WRITE : KIND_READ;
}

// Skipped unless %wc_fp is set.
static void put_touch(struct rewriter *r, const struct use *use, enum ptx_space space) {
    unsigned shift = space == SPACE_SHARED ? r->filter->shared_shift : r->filter->global_shift;
    uint32_t label = r->job->label_count++;
    line(r, "@!%%wc_fp bra $wc_touched%u;", label);
    if (space == SPACE_SHARED && use->space == SPACE_GENERIC)
        line(r, "cvta.to.shared.u64 %%wc_fa, %%wc_fa;");
    line(r, "or.b32 %%wc_fv, %%wc_flow, %u;\nmov.b64 %%wc_ft, {%%wc_fv, %%wc_fhigh};",
         kind_of(use, space) * ON_EACH_LEVEL | (ptx_has(use->insn, MOD(NC)) ? MANY_BLOCKS : 0));
    line(r, "mov.u64 %%wc_fu, %#lx;", (uint64_t)MAX(use->size >> shift, 1) << 32 | shift);
    put_support_call(r, space == SPACE_SHARED ? "touch_shared" : "touch_global",
                     (const char *[]){"%wc_fa", "%wc_ft", "%wc_fu", "%wc_fmap",
                                      space == SPACE_SHARED ? "%wc_fslot" : NULL, NULL},
                     (const char *[]){"%wc_ft", NULL});
    line(r, "max.u64 %%wc_doubt, %%wc_doubt, %%wc_ft;\n$wc_touched%u:", label);
}

static void put_access(struct rewriter *r, const struct use *use, const char *guard) {
    source_set sources = r->filter->survey.of_insn[use->insn - r->function->insns.items];
    put_address(r, use);
    if (r->job->sees_convergence) // a run that this is in has its own use for %wc_lanes
        line(r, "activemask.b32 %%wc_fw;");
    if (sources != SOURCE_PRIVATE) {
        put_space_test(r, use, SPACE_GLOBAL, guard);
        if (use->space == SPACE_GENERIC && (sources & SOURCE_UNKNOWN)) // its variable is not known
            line(r, "not.pred %%wc_fq, %%wc_fp;\n%sor.pred %%wc_odd, %%wc_odd, %%wc_fq;", guard);
        line(r, "and.b64 %%wc_ft, %%wc_fsources, %#lx;", sources);
        line(r, "setp.ne.and.u64 %%wc_fp, %%wc_ft, 0, %%wc_fp;");
        put_touch(r, use, SPACE_GLOBAL);
    }
    if (use->space == SPACE_SHARED || use->space == SPACE_GENERIC) {
        put_space_test(r, use, SPACE_SHARED, guard);
        line(r, "setp.ne.and.u64 %%wc_fp, %%wc_fslot, 0, %%wc_fp;");
        put_touch(r, use, SPACE_SHARED);
    }
    if (r->job->sees_convergence)
        line(r, "bar.warp.sync %%wc_fw;");
}

// Anything but a whole warp is left to the CPU engine.
static void put_mask_test(struct rewriter *r, const struct ptx_insn *insn, const char *guard) {
    const struct ptx_operand *mask = &insn->operands[insn->operand_count - 1];
    if (mask->kind == OPERAND_REGISTER)
        line(r, "mov.b32 %%wc_fv, %s;", register_name(r, mask->reg));
    else
        line(r, "mov.b32 %%wc_fv, %#x;", (uint32_t)mask->value);
    line(r, "mov.pred %%wc_fp, 0;\n%ssetp.eq.b32 %%wc_fp, %%wc_fv, -1;\nmov.b32 %%wc_fv, 0;",
         guard);
    line(r, "@%%wc_fp vote.sync.ballot.b32 %%wc_fv, %%wc_fp, -1;");
    line(r, "%ssetp.ne.or.b32 %%wc_odd, %%wc_fv, -1, %%wc_odd;", guard);
}

// Threads write down which barrier they are at, in one of two words by turns, and then compare.
// Sets %wc_fa to the word, %wc_ft to this barrier, and %wc_fp if the block does so at all.
static void put_barrier_word(struct rewriter *r, const struct ptx_insn *insn, const char *guard) {
    line(r, "mov.pred %%wc_fp, 0;\n%ssetp.ne.u64 %%wc_fp, %%wc_fslot, 0;", guard);
    line(r, "bfe.u32 %%wc_fv, %%wc_fhigh, %d, 1;", __builtin_ctz(PHASE_STEP));
    line(r, "mad.wide.u32 %%wc_fa, %%wc_fv, 8, %%wc_fslot;");
    line(r, "mov.b32 %%wc_fv, %td;\nmov.b64 %%wc_ft, {%%wc_fv, %%wc_fhigh};",
         insn - r->function->insns.items);
}

static bool compares_barrier(const struct rewriter *r, const struct ptx_insn *insn) {
    return ptx_ops[insn->opcode].unit == UNIT_BLOCK && r->filter->barriers > 1;
}

void put_cells_before(struct rewriter *r, const struct ptx_insn *insn, const char *guard) {
    struct use use;
    if (find_filtered_use(insn, &use) && use.space != SPACE_LOCAL) {
        put_access(r, &use, guard);
    } else if (ptx_ops[insn->opcode].unit == UNIT_WARP) {
        put_mask_test(r, insn, guard);
    } else if (compares_barrier(r, insn)) {
        put_barrier_word(r, insn, guard);
        line(r, "@%%wc_fp st.global.u64 [%%wc_fa], %%wc_ft;");
    }
}

void put_cells_after(struct rewriter *r, const struct ptx_insn *insn, const char *guard) {
    if (compares_barrier(r, insn)) {
        line(r, "mov.u64 %%wc_fu, %%wc_ft;\n@%%wc_fp ld.global.u64 %%wc_fu, [%%wc_fa];");
        line(r, "setp.ne.or.u64 %%wc_odd, %%wc_fu, %%wc_ft, %%wc_odd;");
    }
    if (ptx_ops[insn->opcode].unit == UNIT_BLOCK)
        line(r, "%sadd.u32 %%wc_fhigh, %%wc_fhigh, %d;", guard, PHASE_STEP);
    else if (insn->opcode == OP_BAR_WARP)
        line(r, "%sadd.u32 %%wc_flow, %%wc_flow, %d;", guard, WARP_PHASE_STEP);
}
