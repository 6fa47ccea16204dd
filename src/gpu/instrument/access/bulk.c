// Checks bulk copies, and tensor copies by the last element that their box takes from the tensor.
// The map is read as the kernel has it, so that its own edits count; see cpu/bulk/tensor_map.c.
#include "gpu/instrument/rewriter.h"

enum {
    FORMAT_AT = 8,
    STRIDES_AT = 12,
    HIGH_STRIDES_AT = 28,
    SIZES_AT = 32,
    STEPS_AT = 52,
    BOX_AT = 55,
    PIXELS_AT = 60
};
enum { MAP_BYTES = 128, STRIDE_UNIT = 16 };

static void put_value(struct rewriter *r, const char *result, const char *type,
                      const struct ptx_operand *operand) {
    const struct ptx_variable *variable = ptx_operand_variable(operand);
    if (operand->kind == OPERAND_REGISTER)
        line(r, "add.%s %s, %s, %ld;", type, result, register_name(r, operand->reg),
             operand->value);
    else if (variable && is_in_device_memory(variable))
        put_symbol_address(r, result, (struct code_symbol){variable});
    else if (variable)
        line(r, "cvta.%s.u64 %s, %s;", ptx_space_names[variable->space], result, variable->name);
    else
        line(r, "mov.%s %s, %ld;", type, result, operand->value);
    if (variable)
        line(r, "add.s64 %s, %s, %ld;", result, result, operand->value);
}

// Sets %wc_firm to the bytes of an element, or of an interleaved slice.
static void put_unit(struct rewriter *r) {
    // Two bits for each format, with the logarithm of its size.
    enum {
        SIZES = 0 | 1 << 2 | 2 << 4 | 2 << 6 | 3 << 8 | 3 << 10 | 1 << 12 | 2 << 14 | 2 << 16 |
                3 << 18 | 1 << 20
    };
    line(r, "ld.u32 %%wc_format, [%%wc_map+%d];\nbfe.u32 %%wc_w, %%wc_format, 7, 4;", FORMAT_AT);
    line(r,
         "add.u32 %%wc_w, %%wc_w, %%wc_w;\nbfe.u32 %%wc_w, %#x, %%wc_w, 2;\nshl.b32 %%wc_firm, 1, "
         "%%wc_w;",
         SIZES);
    line(r, "bfe.u32 %%wc_w, %%wc_format, 11, 2;\nsetp.ne.u32 %%wc_q, %%wc_w, 0;\n"
            "@%%wc_q mul.lo.u32 %%wc_firm, %%wc_w, 16;");
}

// Adds a dimension's last index to %wc_pointer, and multiplies %wc_size by its count. Clears
// %wc_bad if the box misses the tensor. Of an im2col copy, only the first pixel is known.
static void put_dimension(struct rewriter *r, const struct ptx_operand *coordinate, unsigned index,
                          unsigned rank, bool is_im2col) {
    if (index && is_im2col)
        line(r, "mov.u32 %%wc_last, 0;");
    else
        line(r, "ld.u8 %%wc_last, [%%wc_map+%u];", BOX_AT + index);
    if (index + 2 == rank)
        line(r, "@%%wc_q mov.u32 %%wc_last, 0;");
    line(
        r,
        "ld.u32 %%wc_s, [%%wc_map+%d];\nbfe.u32 %%wc_s, %%wc_s, %u, 3;\nadd.u32 %%wc_s, %%wc_s, 1;",
        STEPS_AT, 3 * index);
    if (!index)
        line(r, "@!%%wc_q mov.u32 %%wc_s, 1;");
    line(r, "div.u32 %%wc_last, %%wc_last, %%wc_s;\nmad.lo.u32 %%wc_size, %%wc_size, %%wc_last, "
            "%%wc_size;");
    put_value(r, "%wc_v", "s32", coordinate);
    line(r,
         "cvt.s64.s32 %%wc_a, %%wc_v;\nld.u32 %%wc_w, [%%wc_map+%u];\ncvt.u64.u32 %%wc_e, %%wc_w;",
         SIZES_AT + 4 * index);
    line(r, "setp.le.and.s64 %%wc_bad, %%wc_a, %%wc_e, %%wc_bad;\nmad.wide.u32 %%wc_a, %%wc_last, "
            "%%wc_s, %%wc_a;");
    line(r, "setp.ge.and.s64 %%wc_bad, %%wc_a, 0, %%wc_bad;\nmin.s64 %%wc_a, %%wc_a, %%wc_e;");
    if (index) {
        line(r, "ld.u32 %%wc_v, [%%wc_map+%u];\nld.u32 %%wc_w, [%%wc_map+%d];",
             STRIDES_AT + 4 * (index - 1), HIGH_STRIDES_AT);
        line(r, "bfe.u32 %%wc_w, %%wc_w, %u, 4;\nmov.b64 %%wc_t, {%%wc_v, %%wc_w};",
             4 * (index - 1));
        line(r, "mul.lo.u64 %%wc_t, %%wc_t, %d;", STRIDE_UNIT);
    } else {
        line(r, "cvt.u64.u32 %%wc_t, %%wc_firm;");
    }
    line(r, "mad.lo.s64 %%wc_pointer, %%wc_a, %%wc_t, %%wc_pointer;");
}

// Leaves the bytes of the tile in %wc_size.
static void put_tensor_check(struct rewriter *r, const struct ptx_insn *insn) {
    bool is_load = ptx_has(insn, MOD(SIGNALS)),
         is_im2col = ptx_has(insn, MOD(IM2COL) | MOD(NO_OFFSETS));
    struct ptx_operand_list items = ptx_items(&insn->operands[is_load]);
    static const struct ptx_operand NOWHERE = {OPERAND_INTEGER};
    uint32_t past = r->job->label_count++;
    put_value(r, "%wc_map", "s64", items.items);
    line(r, "ld.u64 %%wc_pointer, [%%wc_map];");
    put_lookup(r, "%wc_pointer");
    line(r,
         "mov.u64 %%wc_low, %%wc_b;\nmov.u64 %%wc_high, %%wc_e;\ncvt.u64.u32 %%wc_zero, %%wc_s;");
    put_unit(r);
    line(r, "mov.u32 %%wc_size, %%wc_firm;\nmov.pred %%wc_bad, 1;");
    for (unsigned i = 1; i < items.count; i++)
        put_dimension(r, &items.items[i], i - 1, (unsigned)items.count - 1, is_im2col);
    if (is_im2col)
        line(r,
             "ld.u16 %%wc_w, [%%wc_map+%d];\nand.b32 %%wc_w, %%wc_w, 1023;\n"
             "mad.lo.u32 %%wc_size, %%wc_size, %%wc_w, %%wc_size;",
             PIXELS_AT);
    line(r, "mad.wide.u32 %%wc_t, %%wc_firm, 1, %%wc_pointer;\nsetp.gt.and.s64 %%wc_p, %%wc_t, "
            "%%wc_high, %%wc_bad;");
    line(r, "@!%%wc_p bra $wc_past%u;", past);
    line(r, "mov.u32 %%wc_last, %%wc_size;\nmov.u32 %%wc_size, %%wc_firm;\ncvt.u32.u64 %%wc_firm, "
            "%%wc_zero;");
    put_full_check(r, &(struct use){insn, &NOWHERE, SPACE_GLOBAL, 1, is_load, !is_load,
                                    .is_range = true, .is_tensor = true});
    line(r, "mov.u32 %%wc_size, %%wc_last;\n$wc_past%u:", past);
}

// All of the warp or none of it must make a copy of a map, so that one always goes ahead.
void put_bulk_insn(struct rewriter *r, const struct ptx_insn *insn) {
    struct use uses[MAX_USES];
    size_t count = find_checked_uses(r, insn, uses);
    uint32_t past = r->job->label_count++;
    put_parting(r);
    put_condition(r, insn);
    line(r, "@!%%wc_ok bra $wc_past%u;", past);
    bool sees_convergence = r->job->sees_convergence; // the lanes meet once, at the end
    r->job->sees_convergence = false;
    if (ptx_ops[insn->opcode].addressing == ADDRESSING_TENSOR)
        put_tensor_check(r, insn);
    else
        line(r, "mov.u32 %%wc_size, %d;", MAP_BYTES);
    for (size_t i = 0; i < count; i++)
        put_full_check(r, &uses[i]);
    r->job->sees_convergence = sees_convergence;
    line(r, "$wc_past%u:", past);
    put_meeting(r);
    put_insn(r, insn, ptx_has(insn, MOD(SIGNALS) | MOD(ALIGNED)) ? NULL : "%wc_ok");
}
