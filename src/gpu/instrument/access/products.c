// Holds the matrices that wgmma's descriptors name to the block's shared memory. The layouts are
// those of cpu/matrix/warpgroup.c.
#include "gpu/instrument/rewriter.h"

enum { UNIT = 16, TILE_ROWS = 8, OFFSET_MASK = 0x3ffff, RESERVED_SHARED_UNITS = 64 };

// Sets %wc_last to the offset of the last unit of a matrix of so many tiles, and %wc_v to its
// start.
static void put_last_unit(struct rewriter *r, const char *descriptor, unsigned outer,
                          unsigned inner, bool is_transposed) {
    // In units: %wc_w is the leading offset, %wc_s the stride and %wc_size the swizzle's span.
    line(r, "mov.b64 {%%wc_v, %%wc_s}, %s;\nshr.u32 %%wc_w, %%wc_v, 16;", descriptor);
    line(r, "shr.u32 %%wc_format, %%wc_s, 30;\nsetp.eq.u32 %%wc_p, %%wc_format, 0;");
    line(r, "sub.u32 %%wc_format, 4, %%wc_format;\nand.b32 %%wc_format, %%wc_format, 3;\n"
            "shl.b32 %%wc_size, 1, %%wc_format;");
    line(r, "mad.lo.u32 %%wc_last, %%wc_size, %d, %%wc_v;", TILE_ROWS - 1);
    if (is_transposed) {
        line(r, "selp.u32 %%wc_firm, %%wc_s, %%wc_w, %%wc_p;\nselp.u32 %%wc_s, %%wc_w, %%wc_s, "
                "%%wc_p;");
        line(
            r,
            "shr.u32 %%wc_w, %u, %%wc_format;\nmad.lo.u32 %%wc_last, %%wc_w, %%wc_firm, %%wc_last;",
            outer - 1);
        line(r, "sub.u32 %%wc_size, %%wc_size, 1;\nand.b32 %%wc_size, %%wc_size, %u;", outer - 1);
        line(r,
             "add.u32 %%wc_last, %%wc_last, %%wc_size;\nmad.lo.u32 %%wc_last, %%wc_s, %u, "
             "%%wc_last;",
             inner - 1);
    } else {
        line(r, "selp.u32 %%wc_w, %%wc_w, 1, %%wc_p;\nmad.lo.u32 %%wc_last, %%wc_w, %u, %%wc_last;",
             inner - 1);
        line(r, "mad.lo.u32 %%wc_last, %%wc_s, %u, %%wc_last;", outer - 1);
    }
    line(r, "and.b32 %%wc_last, %%wc_last, %#x;\nmul.lo.u32 %%wc_last, %%wc_last, %d;",
         OFFSET_MASK / UNIT, UNIT);
}

static void put_room(struct rewriter *r) {
    line(r, "ld.const.u32 %%wc_v, [" SETTINGS_NAME "+%d];", 8 * SETTING_SHARED_SLACK);
    line(r, "mov.u32 %%wc_w, %%total_smem_size;\nadd.u32 %%wc_v, %%wc_v, %%wc_w;");
}

// A faulty descriptor is replaced by one for the block's first bytes, so that the kernel goes on.
static void put_operand_test(struct rewriter *r, const struct ptx_insn *insn, unsigned index,
                             unsigned outer, unsigned inner, bool is_transposed) {
    if (insn->operands[index].kind != OPERAND_REGISTER)
        return;
    const char *descriptor = register_name(r, insn->operands[index].reg);
    uint32_t site = add_site(r, (struct code_site){SITE_ACCESS, NULL, insn, true, false, 1});
    put_last_unit(r, descriptor, outer, inner, is_transposed);
    put_room(r);
    line(r, "setp.ge.u32 %%wc_p, %%wc_last, %%wc_v;");
    if (insn->guard != PTX_NO_REGISTER)
        line(r, "setp.ge.and.u32 %%wc_p, %%wc_last, %%wc_v, %s%s;", insn->guard_negated ? "!" : "",
             register_name(r, insn->guard));
    line(r,
         "selp.u32 %%wc_site, %u, %%wc_site, %%wc_p;\nselp.u32 %%wc_start, %%wc_last, %%wc_start, "
         "%%wc_p;",
         site);
    line(r, "selp.b64 %s, %d, %s, %%wc_p;", descriptor, RESERVED_SHARED_UNITS, descriptor);
}

void put_product(struct rewriter *r, const struct ptx_insn *insn) {
    enum { GROUP_TILES = 8 };
    const struct ptx_operand *last = &insn->operands[insn->operand_count - 1];
    bool can_transpose = ptx_bits(insn->types[1]) == 16;
    put_operand_test(r, insn, 1, GROUP_TILES, 2, can_transpose && last[-1].value);
    put_operand_test(r, insn, 2, insn->shape[1] / TILE_ROWS,
                     insn->opcode == OP_WGMMA_SPARSE ? 4 : 2, can_transpose && last->value);
    put_insn(r, insn, NULL);
}

void put_product_report(struct rewriter *r) {
    if (!r->has_products)
        return;
    uint32_t past = r->job->label_count++;
    line(r, "setp.eq.u32 %%wc_p, %%wc_site, 0;\n@%%wc_p bra $wc_past%u;", past);
    put_context(r);
    put_room(r);
    line(r, "mad.wide.u32 %%wc_tag, %%wc_site, 1, %%wc_tag;\nmov.u32 %%wc_site, 0;");
    line(r, "cvt.u64.u32 %%wc_a, %%wc_start;\nmov.u64 %%wc_b, 0;\ncvt.u64.u32 %%wc_e, %%wc_v;");
    line(r, "mov.u64 %%wc_t, %#lx;", (uint64_t)UNIT << 32 | RECORD_STRICT | RECORD_SHARED);
    put_support_call(r, "report",
                     (const char *[]){"%wc_a", "%wc_b", "%wc_e", "%wc_t", "%wc_tag", NULL}, NULL);
    line(r, "$wc_past%u:", past);
}
