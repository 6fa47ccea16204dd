// The filter's frame: its registers, and the way out of the kernel for a thread that has doubts.
#include "gpu/instrument/rewriter.h"

void put_filter_registers(struct rewriter *r) {
    line(r, ".reg .pred %%wc_odd, %%wc_fp, %%wc_fq;");
    line(r, ".reg .b32 %%wc_fv, %%wc_fw, %%wc_flow, %%wc_fhigh;");
    line(r,
         ".reg .b64 %%wc_doubt, %%wc_fa, %%wc_ft, %%wc_fu, %%wc_fslot, %%wc_fmap, %%wc_fsources;");
    line(r, "mov.pred %%wc_odd, 0;\nmov.u64 %%wc_doubt, 0;");
    if (r->job->options.keeps_cells)
        put_cells_start(r);
}

static void put_way_out(struct rewriter *r, const char *guard) {
    line(r, "mov.pred %%wc_fp, 0;\n%ssetp.ne.or.u64 %%wc_fp, %%wc_doubt, 0, %%wc_odd;", guard);
    line(r, "@%%wc_fp bra $wc_suspect;");
}

void put_filter_before(struct rewriter *r, const struct ptx_insn *insn, const char *guard) {
    put_source_tests(r, insn, guard);
    if (r->job->options.keeps_cells)
        put_cells_before(r, insn, guard);
    if (insn->opcode == OP_RET || insn->opcode == OP_EXIT)
        put_way_out(r, guard);
}

void put_filter_after(struct rewriter *r, const struct ptx_insn *insn, const char *guard) {
    put_result_tests(r, insn, guard);
    if (r->job->options.keeps_cells)
        put_cells_after(r, insn, guard);
}

void put_filter_end(struct rewriter *r) {
    put_way_out(r, "");
    line(r, "ret;\n$wc_suspect:");
    line(r, "ld.param.u64 %%wc_fa, [__wc_extra+%zu];", offsetof(struct launch_extra, suspects));
    put_support_call(r, "suspect", (const char *[]){"%wc_fa", "%wc_doubt", NULL}, NULL);
}

bool find_filtered_use(const struct ptx_insn *insn, struct use *use) {
    struct use uses[MAX_USES];
    if (!accesses_memory(insn) || !find_uses(insn, uses))
        return false;
    const struct ptx_variable *variable = ptx_operand_variable(uses->address);
    *use = *uses;
    use->space = variable ? variable->space : use->space;
    return use->space != SPACE_CONST && use->space != SPACE_PARAM;
}

void put_address(struct rewriter *r, const struct use *use) {
    put_pointer(r, use, "%wc_fa");
    line(r, "add.s64 %%wc_fa, %%wc_fa, %ld;", offset_of(use));
}

void put_space_test(struct rewriter *r, const struct use *use, enum ptx_space space,
                    const char *guard) {
    line(r, "mov.pred %%wc_fp, 0;");
    if (use->space == SPACE_GENERIC)
        line(r, "%sisspacep.%s %%wc_fp, %%wc_fa;", guard, ptx_space_names[space]);
    else
        line(r, "%smov.pred %%wc_fp, 1;", guard);
}
