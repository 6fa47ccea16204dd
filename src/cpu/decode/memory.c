// Decodes loads, stores, atomics and fences.
#include "cpu/decode/decoder.h"
#include "cpu/memory/access.h"

static uint8_t ordering_of(const struct ptx_insn *insn) {
    bool is_fence = insn->opcode == OP_MEMBAR || insn->opcode == OP_FENCE;
    bool is_both = ptx_has(insn, MOD(ACQ_REL) | MOD(SC)) ||
                   (is_fence && !ptx_has(insn, MOD(ACQUIRE) | MOD(RELEASE)));
    unsigned ordering = 0;
    if (insn->opcode == OP_ATOM || insn->opcode == OP_RED ||
        ptx_has(insn, MOD_RANGE(VOLATILE, MMIO)))
        ordering |= ORDER_STRONG;
    if (ptx_has(insn, MOD(VOLATILE)))
        ordering |= ORDER_VOLATILE;
    if (ptx_has(insn, MOD(VOLATILE) | MOD(SYS)))
        ordering |= ORDER_SYSTEM_SCOPE;
    if (is_both || ptx_has(insn, MOD(ACQUIRE)))
        ordering |= ORDER_ACQUIRE;
    if (is_both || ptx_has(insn, MOD(RELEASE)))
        ordering |= ORDER_RELEASE;
    return (uint8_t)(ordering | (ptx_has(insn, MOD(CTA)) ? ORDER_BLOCK_SCOPE : 0) |
                     (ptx_has(insn, MOD(CLUSTER)) ? ORDER_CLUSTER_SCOPE : 0));
}

static struct op shaped_op(const struct decoder *d, enum ptx_space space, unsigned element_size,
                           unsigned count) {
    return (struct op){
        .space = (uint8_t)space,
        .ordering = ordering_of(d->insn),
        .element_size = (uint8_t)element_size,
        .size = (uint8_t)(element_size * count),
        .flags = ptx_is_signed(d->insn->types[0]) ? OP_SIGN_EXTENDS : 0,
    };
}

// LLVM may cut a local address to 32 bits, which are enough to find it from the frame's first.
static value_id widen_local_address(struct decoder *d, value_id narrow) {
    struct op op = {exec_widen_local_address, .role = ROLE_COPY};
    value_id wide = value_temporary(d, WIDTH_64);
    add_source(d, &op, narrow);
    add_result(d, &op, wide);
    emit(d, op);
    return wide;
}

struct op memory_op(struct decoder *d, const struct ptx_operand *address, enum ptx_space space,
                    unsigned element_size, unsigned count) {
    const struct ptx_variable *variable = ptx_operand_variable(address);
    struct op op = shaped_op(d, variable && !space ? variable->space : space, element_size, count);
    struct origin origin = origin_of(&d->origins, address);
    bool is_literal = address->kind == OPERAND_INTEGER;
    const struct ptx_insn *product = d->indexings[insn_index(d)];
    if (product) {
        op.index_scale = (uint8_t)product->operands[2].value;
        op.index_is_signed = ptx_is_signed(product->types[0]);
    }
    value_id pointer =
        product ? (value_id)product->operands[1].reg
                : value_of_source(d, address, op.space == SPACE_SHARED ? PTX_U32 : PTX_U64);
    if (op.space == SPACE_LOCAL && !product && d->values.items[pointer].width == WIDTH_32) {
        pointer = widen_local_address(d, pointer);
        origin = (struct origin){ORIGIN_NONE};
    }
    add_source(d, &op, pointer);
    add_source(d, &op, value_of_origin(d, origin));
    op.offset = is_literal ? 0 : address->value;
    if (origin.kind >= ORIGIN_VARIABLE && origin.kind <= ORIGIN_TRACKED)
        op.flags |= OP_HAS_ORIGIN | (origin.is_uniform ? OP_UNIFORM_ORIGIN : 0);
    enum width width = op.source_widths[SOURCE_ADDRESS];
    if (width == WIDTH_PREDICATE || (width == WIDTH_32 && op.space != SPACE_SHARED && !product))
        refuse(d, "32-bit pointers are supported for shared memory only");
    return op;
}

static bool lies_within(const struct ptx_variable *variable, const struct ptx_operand *address,
                        unsigned size, unsigned alignment) {
    return address->value >= 0 && (uint64_t)address->value + size <= variable->size &&
           address->value % alignment == 0;
}

// An access to the frame at a fixed offset needs no address and no check at run time.
static bool make_direct(struct decoder *d, const struct ptx_operand *address, struct op *op) {
    const struct ptx_variable *variable = address->kind == OPERAND_REGISTER
                                              ? d->depot.stack_pointers[address->reg]
                                              : ptx_operand_variable(address);
    if (!variable || !whole_variable(d, variable) ||
        !lies_within(variable, address, op->size,
                     variable->space == SPACE_PARAM ? op->element_size : op->size))
        return false;
    op->local = whole_variable(d, variable);
    op->offset = address->value;
    EACH(piece, &d->depot.pieces) {
        if (piece->name && piece->storage == variable &&
            (uint64_t)address->value - piece->offset + op->size <= piece->size &&
            (uint64_t)address->value >= piece->offset) {
            op->local = &d->program->locals.items[piece - d->depot.pieces.items];
            op->offset = address->value - (int64_t)piece->offset;
            d->takes_local_address = true;
        }
    }
    op->ordering = 0;
    add_source(d, op, value_constant(d, WIDTH_64, 0));
    add_source(d, op, value_constant(d, WIDTH_64, 0));
    return true;
}

// Handlers rely on each register being a whole row that is wide enough for its element.
static void check_widths(struct decoder *d, const struct op *op, const uint8_t *widths,
                         size_t count) {
    for (size_t i = 0; i < count; i++)
        if (widths[i] < op->element_size)
            refuse(d, UNSUPPORTED_FORM);
    if (count * op->element_size != op->size)
        refuse(d, UNSUPPORTED_FORM);
}

static void add_wide_operand(struct decoder *d, struct op *op, const struct ptx_operand *operand,
                             bool is_result) {
    value_id halves[2];
    values_of_halves(d, operand, is_result, halves);
    for (size_t i = 0; i < COUNT_OF(halves); i++)
        (is_result ? add_result : add_source)(d, op, halves[i]);
}

void add_data(struct decoder *d, struct op *op, bool is_load) {
    const struct ptx_operand *data = &d->insn->operands[!is_load];
    struct ptx_operand_list values = ptx_items(data);
    if (d->insn->types[0] == PTX_B128) {
        add_wide_operand(d, op, data, is_load);
    } else if (is_load) {
        add_results(d, op, data, d->insn->types[0]);
    } else {
        EACH(value, &values)
            add_source(d, op, value_of_source(d, value, d->insn->types[0]));
    }
    check_widths(d, op, is_load ? op->result_widths : op->source_widths + SOURCE_VALUES,
                 is_load ? op->result_count : op->source_count - (size_t)SOURCE_VALUES);
}

static bool decode_parameter_load(struct decoder *d, struct op op) {
    const struct ptx_operand *address = &d->insn->operands[1];
    const struct ptx_variable *variable = ptx_operand_variable(address);
    if (!variable || variable->space != SPACE_PARAM || variable->owner != d->function ||
        depot_is_in_frame(variable) || !lies_within(variable, address, op.size, 1))
        return false;
    add_data(d, &op, true);
    int64_t offset =
        kernel_parameter_offset(d->function, parameter_index(variable)) + address->value;
    for (int64_t i = 0; i < op.result_count; i++) {
        struct op element = {d->vector->load_parameter, .role = ROLE_BOOKKEEPING, .flags = op.flags,
                             .element_size = op.element_size,
                             .offset = offset + i * op.element_size};
        add_result(d, &element, op.results[i]);
        emit(d, element);
    }
    return true;
}

static void decode_load(struct decoder *d, struct op op) {
    const struct ptx_insn *insn = d->insn;
    if (decode_parameter_load(d, op))
        return;
    op.run = d->vector->load_frame;
    if (!make_direct(d, &insn->operands[1], &op)) {
        op = memory_op(d, &insn->operands[1], op.space, op.element_size, op.size / op.element_size);
        op.run = d->vector->load;
        op.flags |= d->uses.polls[insn_index(d)] ? OP_POLLS : 0;
        note_speculation(d, &op);
    }
    add_data(d, &op, true);
    emit(d, op);
}

static void decode_store(struct decoder *d, struct op op) {
    const struct ptx_insn *insn = d->insn;
    op.run = d->vector->store_frame;
    if (!make_direct(d, &insn->operands[0], &op)) {
        op = memory_op(d, &insn->operands[0], op.space, op.element_size, op.size / op.element_size);
        op.run = d->vector->store;
    }
    add_data(d, &op, false);
    emit(d, op);
}

// Each element of a vector is updated on its own.
static void decode_atomic(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    const struct ptx_operand *address = &insn->operands[insn->opcode == OP_ATOM];
    enum ptx_type type = insn->types[0];
    unsigned value_count = ptx_has(insn, MOD(CAS)) ? 2 : 1, length = vector_length(insn);
    unsigned halves = type == PTX_B128 ? 2 : 1;
    struct op first = memory_op(d, address, insn->space, ptx_bytes(type) / halves, halves);
    first.run = d->vector->atomic;
    if (address + value_count >= insn->operands + insn->operand_count || first.size < 2 ||
        !ptx_has(insn, halves > 1 ? MOD_RANGE(EXCH, CAS) : MOD_RANGE(AND, CAS)) ||
        ptx_items(address + 1).count != length ||
        (insn->opcode == OP_ATOM && ptx_items(insn->operands).count != length)) {
        refuse(d, UNSUPPORTED_FORM);
        return;
    }
    for (unsigned element = 0; element < length; element++) {
        struct op op = first;
        op.offset += (int64_t)element * op.size;
        for (unsigned i = 1; i <= value_count; i++) {
            const struct ptx_operand *value =
                i == 1 ? &ptx_items(address + 1).items[element] : address + i;
            halves > 1 ? add_wide_operand(d, &op, value, false)
                       : add_source(d, &op, value_of_source(d, value, type));
        }
        if (halves > 1)
            add_wide_operand(d, &op, insn->operands, true);
        else if (insn->opcode == OP_ATOM)
            add_results(d, &op, &ptx_items(insn->operands).items[element], type);
        emit(d, op);
    }
}

void decode_memory(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    struct op op = insn->types[0] == PTX_B128
                       ? shaped_op(d, insn->space, sizeof(uint64_t), 2)
                       : shaped_op(d, insn->space, ptx_bytes(insn->types[0]), vector_length(insn));
    if (!ptx_ops[insn->opcode].addressing)
        emit(d, (struct op){exec_fence, .ordering = op.ordering});
    else if (!op.size)
        refuse(d, UNSUPPORTED_FORM);
    else if (insn->opcode == OP_ATOM || insn->opcode == OP_RED)
        decode_atomic(d);
    else if (insn->opcode == OP_ST)
        decode_store(d, op);
    else
        decode_load(d, op);
}
