// Decodes wgmma into loads of tiles and products; see cpu/matrix/warpgroup.h.
#include "cpu/matrix/warpgroup.h"

#include "cpu/decode/decoder.h"
#include "cpu/exec/async.h"
#include "cpu/matrix/matrix.h"

enum { GROUP_ROWS = 64, PRODUCT_COLUMNS = 8 };

// The operands after the factors and the metadata.
struct options {
    const struct ptx_operand *keeps_sums;
    bool negates, transposes[2];
};

static struct options read_options(const struct ptx_insn *insn, const struct product *p) {
    const struct ptx_operand *at = insn->operands + (p->is_sparse ? 5 : 3),
                             *end = insn->operands + insn->operand_count;
    struct options options = {at++};
    for (int i = 0; i < 2 && at < end; i++)
        options.negates ^= at++->value < 0;
    for (int i = insn->operands[1].kind == OPERAND_LIST; i < 2 && at < end; i++)
        options.transposes[i] = at++->value;
    return options;
}

static value_id emit_tile_load(struct decoder *d, unsigned factor, int64_t selector) {
    struct op address = {exec_tile_address, .role = ROLE_COMPUTE, .offset = selector};
    struct op load = {d->vector->load,
                      .route = ROUTE_ASYNC_PROXY,
                      .flags = OP_HAS_ORIGIN | OP_UNIFORM_ORIGIN,
                      .space = SPACE_SHARED,
                      .element_size = 4,
                      .size = 4};
    value_id tile = value_temporary(d, WIDTH_32);
    add_source(d, &address, value_of_source(d, &d->insn->operands[1 + factor], PTX_U64));
    add_result(d, &address, value_temporary(d, WIDTH_32));
    add_result(d, &address, value_temporary(d, WIDTH_64));
    add_source(d, &load, address.results[0]);
    add_source(d, &load, address.results[1]);
    add_result(d, &load, tile);
    emit(d, address);
    emit(d, load);
    if (!(selector & 1))
        return tile;
    struct op turn = {d->vector->spread_matrix};
    add_source(d, &turn, tile);
    add_result(d, &turn, tile = value_temporary(d, WIDTH_32));
    emit(d, turn);
    return tile;
}

static struct value_list first_factor(struct decoder *d, const struct product *p,
                                      struct options options) {
    struct value_list registers = {0};
    if (d->insn->operands[1].kind == OPERAND_LIST)
        list_operand(d, &registers, 1, p->a.registers, PTX_B32);
    else
        for (unsigned i = 0; i < p->a.registers; i++)
            list_add(d, &registers,
                     emit_tile_load(d, 0, tile_selector(i % 2, i / 2, true, options.transposes[0])),
                     WIDTH_32);
    uint32_t signs = 0;
    for (unsigned bit = ptx_bits(p->a.type) - 1; bit < 32; bit += ptx_bits(p->a.type))
        signs |= 1U << bit;
    for (size_t i = 0; options.negates && i < registers.count; i++)
        registers.items[i] =
            emit_step(d, OP_XOR, PTX_B32, ROLE_COPY, value_temporary(d, WIDTH_32),
                      (value_id[3]){registers.items[i], value_constant(d, WIDTH_32, signs)});
    return registers;
}

static value_id addend(struct decoder *d, value_id sum, const struct ptx_operand *keeps) {
    value_id zero = value_constant(d, WIDTH_32, 0);
    if (keeps->kind == OPERAND_INTEGER)
        return keeps->value ? sum : zero;
    return emit_step(d, OP_SELP, PTX_U32, ROLE_SELECT, value_temporary(d, WIDTH_32),
                     (value_id[3]){sum, zero, value_of_source(d, keeps, PTX_PRED)});
}

static void decode_product(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    struct product *p = ARENA_NEW(&d->program->arena, struct product);
    struct ptx_operand_list sums = ptx_items(insn->operands);
    unsigned steps = insn->shape[1] / PRODUCT_COLUMNS;
    if (insn->shape[0] != GROUP_ROWS || !matrix_plan_product(insn, p) || p->a.registers != 4 ||
        p->b.registers > 4 || sums.count != (size_t)steps * p->d.registers) {
        refuse(d, UNSUPPORTED_FORM);
        return;
    }
    struct options options = read_options(insn, p);
    emit(d, (struct op){exec_product_arrive});
    emit(d, (struct op){exec_product_start, .flags = OP_ENDS_RUN});
    const struct value_list first = first_factor(d, p, options);
    for (unsigned step = 0; step < steps; step++) {
        struct value_list results = {0}, sources = first;
        for (unsigned i = 0; i < p->b.registers; i++)
            list_add(d, &sources,
                     emit_tile_load(d, 1, tile_selector(step, i, false, options.transposes[1])),
                     WIDTH_32);
        for (unsigned i = 0; i < p->d.registers; i++) {
            value_id sum = value_of_result(d, &sums.items[step * p->d.registers + i], PTX_B32);
            list_add(d, &results, sum, WIDTH_32);
            list_add(d, &sources, addend(d, sum, options.keeps_sums), WIDTH_32);
        }
        if (p->is_sparse)
            list_operand(d, &sources, 3, 1, PTX_B32);
        emit_wide(d, (struct op){d->vector->multiply_matrices, .role = ROLE_PRODUCT, .product = p},
                  &results, &sources);
    }
}

void decode_warpgroup(struct decoder *d) {
    struct op wait = {exec_product_wait, .flags = OP_ENDS_RUN};
    switch (d->insn->opcode) {
    case OP_WGMMA_FENCE: break; // the assembler adds those that a kernel lacks
    case OP_WGMMA_COMMIT: emit(d, (struct op){exec_product_commit}); break;
    case OP_WGMMA_WAIT:
        add_source(d, &wait, value_of_source(d, d->insn->operands, PTX_U32));
        emit(d, wait);
        break;
    default: decode_product(d);
    }
}
