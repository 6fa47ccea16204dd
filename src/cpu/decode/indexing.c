// An address that is a pointer parameter plus a 32-bit index times an element's size is left for
// the access itself to work out. That saves two operations on 64-bit rows, and the access can
// check the indices, which are half as wide.
#include "cpu/decode/decoder.h"

enum { LARGEST_SCALE = 127 };

struct facts {
    const struct decoder *d;
    uint32_t *reads; // by register
    int32_t *blocks; // by instruction
};

static void count_reads(struct facts *f, const struct ptx_insn *insn) {
    for (unsigned i = ptx_results(insn).count ? 1 : 0; i < insn->operand_count; i++) {
        struct ptx_operand_list sources = ptx_items(&insn->operands[i]);
        EACH(source, &sources) {
            struct ptx_operand_list parts = ptx_items(source);
            EACH(part, &parts)
                if (part->kind == OPERAND_REGISTER)
                    f->reads[part->reg]++;
        }
    }
}

// The one instruction that sets an operand, if it is of that kind.
static const struct ptx_insn *made_by(const struct facts *f, const struct ptx_operand *operand,
                                      enum ptx_opcode opcode) {
    const struct ptx_insn *insn =
        operand->kind == OPERAND_REGISTER ? f->d->definitions[operand->reg] : NULL;
    return insn && insn->opcode == opcode && insn->guard == PTX_NO_REGISTER ? insn : NULL;
}

static bool is_its_own_origin(const struct facts *f, const struct ptx_operand *base,
                              struct origin origin) {
    const struct ptx_insn *cast = made_by(f, base, OP_CVTA);
    if (cast && cast->space == SPACE_GLOBAL)
        base = &cast->operands[1];
    const struct ptx_insn *load = made_by(f, base, OP_LD);
    return load && f->d->is_decoded[load - f->d->function->insns.items] && !base->value &&
           origin.kind == ORIGIN_REGISTER && origin.reg == base->reg;
}

// Whether a register is still at `use` what it was at `product`.
static bool keeps_value(const struct facts *f, int32_t reg, const struct ptx_insn *product,
                        const struct ptx_insn *sum, const struct ptx_insn *use) {
    const struct ptx_insn *first = f->d->function->insns.items, *made = f->d->definitions[reg];
    int32_t home = made ? f->blocks[made - first] : CFG_NONE;
    if (home != CFG_NONE && f->d->cfg.blocks.items[home].loop == CFG_NONE &&
        f->d->cfg.blocks.items[home].loop_end == CFG_NONE)
        return true;
    if (product > sum || sum > use || f->blocks[product - first] != f->blocks[use - first])
        return false;
    if (made)
        return made < product || made > use;
    enum { FARTHEST = 256 };
    const struct ptx_insn *insn = product;
    while (insn < use && insn < product + FARTHEST && !ptx_sets(insn, reg))
        insn++;
    return insn == use;
}

static void try_to_index(struct decoder *d, struct facts *f, const struct ptx_insn *use,
                         const struct ptx_operand *address, unsigned base_side) {
    const struct ptx_insn *first = d->function->insns.items, *sum = made_by(f, address, OP_ADD);
    if (!sum || sum->modifiers || sum->operand_count != 3 || ptx_is_float(sum->types[0]) ||
        ptx_bytes(sum->types[0]) != 8 ||
        !is_its_own_origin(f, &sum->operands[base_side], origin_of(&d->origins, address)))
        return;
    const struct ptx_operand *scaled = &sum->operands[3 - base_side];
    const struct ptx_insn *product = made_by(f, scaled, OP_MUL);
    if (!product || scaled->value || product->modifiers != MOD(WIDE) ||
        ptx_bytes(product->types[0]) != 4 || product->operand_count != 3)
        return;
    const struct ptx_operand *index = &product->operands[1], *scale = &product->operands[2];
    if (index->kind != OPERAND_REGISTER || d->values.items[index->reg].width != WIDTH_32 ||
        scale->kind != OPERAND_INTEGER || scale->value < 1 || scale->value > LARGEST_SCALE ||
        !keeps_value(f, index->reg, product, sum, use))
        return;
    d->indexings[use - first] = product;
    if (--f->reads[address->reg])
        return;
    d->is_decoded[sum - first] = true;
    d->is_decoded[product - first] |= !--f->reads[scaled->reg];
}

void find_indexed_accesses(struct decoder *d) {
    const struct ptx_function *function = d->function;
    struct facts f = {d, NEW_ARRAY(uint32_t, function->registers.count),
                      NEW_ARRAY(int32_t, function->insns.count)};
    for (size_t i = 0; i < function->insns.count; i++) {
        count_reads(&f, &function->insns.items[i]);
        f.blocks[i] = CFG_NONE;
    }
    EACH(block, &d->cfg.blocks)
        for (uint32_t i = block->first; i < block->end; i++)
            f.blocks[i] = (int32_t)(block - d->cfg.blocks.items);
    EACH(insn, &function->insns) {
        bool loads = insn->opcode == OP_LD || insn->opcode == OP_ATOM;
        if ((!loads && insn->opcode != OP_ST && insn->opcode != OP_RED) ||
            (insn->space != SPACE_GLOBAL && insn->space != SPACE_GENERIC))
            continue;
        try_to_index(d, &f, insn, &insn->operands[loads], 1);
        try_to_index(d, &f, insn, &insn->operands[loads], 2);
    }
    free(f.reads);
    free(f.blocks);
}
