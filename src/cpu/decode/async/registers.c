// Follows the registers that wgmma works on, to find those that are touched before the wait.
#include "cpu/decode/decoder.h"
#include "cpu/matrix/warpgroup.h"
#include "ptx/analysis/definitions.h"

static bool is_product(const struct ptx_insn *insn) {
    return insn->opcode == OP_WGMMA || insn->opcode == OP_WGMMA_SPARSE;
}

static bool is_copy(const struct ptx_insn *insn) {
    return insn->opcode == OP_MOV && insn->operands[0].kind == OPERAND_REGISTER &&
           insn->operands[1].kind != OPERAND_LIST;
}

static uint32_t place_of(const struct decoder *d, const struct ptx_operand *operand) {
    return operand->kind == OPERAND_REGISTER ? d->product_registers[operand->reg] : 0;
}

static bool follow(struct decoder *d, const struct ptx_operand *operand, uint32_t *count) {
    if (operand->kind != OPERAND_REGISTER || place_of(d, operand))
        return false;
    d->product_registers[operand->reg] = ++*count;
    return true;
}

static struct register_use *use_create(struct decoder *d, int kind, size_t room) {
    struct register_use *use =
        arena_alloc(&d->program->arena, sizeof *use + room * sizeof *use->places);
    *use = (struct register_use){kind, d->product_table};
    return use;
}

// Where the wait is in another function, or with -G, the assembler waits after each product.
static bool may_overlap(const struct decoder *d) {
    bool waits = false;
    EACH(insn, &d->function->insns)
        waits |= insn->opcode == OP_WGMMA_WAIT;
    return (waits || d->function->is_kernel) && !d->module->source.dwarf;
}

void find_product_registers(struct decoder *d) {
    uint32_t count = 0;
    if (!d->module->has_flat_shared || !may_overlap(d))
        return;
    d->product_registers = NEW_ARRAY(uint32_t, d->function->registers.count);
    EACH(insn, &d->function->insns) {
        for (unsigned i = 0; is_product(insn) && i < 2 && insn->operands[i].kind == OPERAND_LIST;
             i++) {
            struct ptx_operand_list items = ptx_items(&insn->operands[i]);
            EACH(item, &items)
                follow(d, item, &count);
        }
    }
    for (bool has_grown = count; has_grown;) {
        has_grown = false;
        EACH(insn, &d->function->insns)
            if (is_copy(insn) && place_of(d, &insn->operands[1]))
                has_grown |= follow(d, insn->operands, &count);
    }
    d->product_table = d->program->frame_bytes;
    d->program->frame_bytes +=
        (uint32_t)round_up(count * sizeof(struct register_holder), ROW_BYTES);
    struct register_use *start = use_create(d, REGISTERS_FORGOTTEN, 0);
    start->count = count;
    if (count)
        emit(d, (struct op){exec_register_use, .role = ROLE_BOOKKEEPING, .use = start});
}

void emit_register_use(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    VEC(uint32_t) places = {0};
    size_t written = 0;
    for (unsigned i = 0; d->product_registers && i < insn->operand_count; i++) {
        struct ptx_operand_list items = ptx_items(&insn->operands[i]);
        EACH(item, &items)
            if (place_of(d, item))
                vec_push(&places, place_of(d, item) - 1);
        written = !i && ptx_results(insn).count ? places.count : written;
    }
    if (!places.count)
        return;
    struct register_use *use = use_create(d,
                                          is_product(insn) ? REGISTERS_TAKEN
                                          : is_copy(insn)  ? REGISTERS_COPIED
                                                           : REGISTERS_USED,
                                          places.count);
    use->written_count = (uint32_t)written;
    use->count = (uint32_t)places.count;
    memcpy(use->places, places.items, places.count * sizeof *places.items);
    vec_deinit(&places);
    emit(d, (struct op){exec_register_use, .role = ROLE_BOOKKEEPING, .use = use});
}
