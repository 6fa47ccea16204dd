// Decodes bulk and tensor copies, and the instructions on tensor maps.
#include "cpu/bulk/bulk.h"

#include "cpu/decode/decoder.h"
#include "cpu/exec/collective.h"
#include "cpu/exec/warp.h"

static struct op part_at(struct decoder *d, const struct ptx_operand *address, enum ptx_space space,
                         enum route route) {
    struct op part = memory_op(d, address, space, 1, 1);
    part.run = exec_nothing;
    part.route = route;
    part.ordering = 0;
    return part;
}

// Fills in the parts for a tensor's coordinates and for its map.
static void decode_tensor(struct decoder *d, const struct ptx_operand *operand, struct op *side,
                          struct op *map) {
    struct ptx_operand_list items = ptx_items(operand);
    struct ptx_operand address = items.items[0];
    address.is_address = true;
    *map = part_at(d, &address, SPACE_GENERIC, ROUTE_MAP_PROXY);
    *side = (struct op){exec_nothing, .route = ROUTE_ASYNC_PROXY, .space = SPACE_GLOBAL,
                        .element_size = 1, .size = 1};
    if (items.count < 2 || items.count > 1 + MAX_TENSOR_RANK)
        refuse(d, UNSUPPORTED_FORM);
    for (size_t i = 1; i < items.count; i++)
        add_source(d, side, value_of_source(d, &items.items[i], PTX_S32));
}

// The operands that follow the two sides, in their order. One that is missing is refused.
static const struct ptx_operand *next_operand(struct decoder *d, unsigned *index) {
    if (*index < d->insn->operand_count)
        return &d->insn->operands[(*index)++];
    refuse(d, UNSUPPORTED_FORM);
    return d->insn->operands;
}

static void decode_copy(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    bool is_tensor = ptx_ops[insn->opcode].addressing == ADDRESSING_TENSOR,
         signals = ptx_has(insn, MOD(SIGNALS));
    struct op parts[PART_COUNT] = {
        {is_tensor ? exec_tensor_copy : exec_bulk_copy, .offset = PART_COUNT},
        [PART_BARRIER] = {exec_nothing},
        [PART_MAP] = {exec_nothing}};
    unsigned index = 2;
    for (unsigned side = 0; side < 2; side++) {
        if (is_tensor && side == signals)
            decode_tensor(d, &insn->operands[side], &parts[PART_TARGET + side], &parts[PART_MAP]);
        else
            parts[PART_TARGET + side] =
                part_at(d, &insn->operands[side], side ? insn->source_space : insn->space,
                        ROUTE_ASYNC_PROXY);
    }
    add_source(d, parts,
               is_tensor ? value_constant(d, WIDTH_32, 0)
                         : value_of_source(d, next_operand(d, &index), PTX_U32));
    value_id given[2] = {0};
    for (size_t i = 0; insn->qualifiers[0] == QUALIFIER_TRIMMED && i < COUNT_OF(given); i++)
        given[i] = value_of_source(d, next_operand(d, &index), PTX_U32);
    if (insn->qualifiers[0] == QUALIFIER_MASKED)
        *given = value_of_source(d, &insn->operands[insn->operand_count - 1], PTX_U16);
    if (signals) {
        parts[PART_BARRIER] = mbarrier_op(d, next_operand(d, &index), exec_nothing);
        parts[PART_BARRIER].route = ROUTE_ASYNC;
    }
    struct ptx_operand_list offsets = {0};
    if (ptx_has(insn, MOD(IM2COL)))
        offsets = ptx_items(next_operand(d, &index));
    add_source(d, parts,
               ptx_has(insn, MOD(MULTICAST)) ? value_of_source(d, next_operand(d, &index), PTX_U16)
                                             : value_constant(d, WIDTH_32, 0));
    if (offsets.count > MAX_TENSOR_RANK - 2 || (insn->opcode == OP_BULK_REDUCE && !insn->types[0]))
        refuse(d, UNSUPPORTED_FORM);
    EACH(offset, &offsets)
        add_source(d, parts, value_of_source(d, offset, PTX_U16));
    for (size_t i = 0; i < COUNT_OF(given) && given[i]; i++)
        add_source(d, parts, given[i]);
    for (size_t i = 0; i < PART_COUNT; i++)
        emit(d, parts[i]);
}

static void decode_try_cancel(struct decoder *d) {
    struct op target = part_at(d, d->insn->operands, d->insn->space, ROUTE_ASYNC_PROXY),
              barrier = mbarrier_op(d, &d->insn->operands[1], exec_nothing);
    barrier.route = ROUTE_ASYNC;
    emit(d, (struct op){exec_try_cancel, .offset = PART_BARRIER + 1});
    emit(d, target);
    emit(d, (struct op){exec_nothing});
    emit(d, barrier);
}

static void decode_map_replace(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    struct op op = part_at(d, insn->operands, insn->space, ROUTE_DIRECT);
    op.run = exec_map_replace;
    add_source(d, &op,
               insn->operand_count > 2 ? value_of_source(d, &insn->operands[1], PTX_U32)
                                       : value_constant(d, WIDTH_32, 0));
    add_source(d, &op,
               value_of_source(d, &insn->operands[insn->operand_count - 1], insn->types[0]));
    emit(d, op);
}

// The warp makes the copy as one, so it meets before and after.
static void decode_map_copy(struct decoder *d) {
    struct op meeting = {exec_collective, .flags = OP_ENDS_RUN};
    add_source(d, &meeting, value_constant(d, WIDTH_32, ALL_LANES));
    emit(d, meeting);
    struct op target = part_at(d, &d->insn->operands[0], SPACE_GLOBAL, ROUTE_DIRECT),
              source = part_at(d, &d->insn->operands[1], SPACE_SHARED, ROUTE_DIRECT);
    emit(d, (struct op){exec_map_copy, .offset = PART_SOURCE + 1});
    emit(d, target);
    emit(d, source);
    emit(d, meeting);
    emit(d, (struct op){exec_fence});
}

void decode_bulk(struct decoder *d) {
    switch (d->insn->opcode) {
    case OP_MAP_REPLACE: decode_map_replace(d); break;
    case OP_CANCEL_TRY: decode_try_cancel(d); break;
    case OP_MAP_COPY: decode_map_copy(d); break;
    default: decode_copy(d);
    }
}
