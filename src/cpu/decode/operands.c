// From PTX operands to values.
#include "cpu/decode/decoder.h"
#include "cpu/exec/special.h"
#include "cpu/memory/access.h"
#include "cpu/memory/shared_layout.h"
#include "ptx/form.h"
#include "ptx/literal.h"

void refuse(struct decoder *d, const char *problem) {
    if (d->problem)
        return;
    unsigned needed = d->insn ? ptx_form_of(d->insn).architecture : 0;
    d->problem = problem;
    if (needed > 90 && (d->insn->opcode == OP_UNKNOWN || !strcmp(problem, UNSUPPORTED_FORM)))
        d->problem = arena_printf(
            &d->program->arena,
            "it came with Blackwell (sm_%u), and is not supported on the CPU engine", needed);
}

void emit(struct decoder *d, struct op op) {
    op.insn = op.insn ? op.insn : d->insn;
    op.run = d->vector->refine_handler(&op);
    vec_push(&d->program->ops, op);
}

value_id value_temporary(struct decoder *d, enum width width) {
    vec_push(&d->values, (struct value){width, false, 0});
    return (value_id)d->values.count - 1;
}

value_id value_constant(struct decoder *d, enum width width, uint64_t bits) {
    uint64_t key[] = {width, width == WIDTH_64   ? bits
                             : width == WIDTH_32 ? (uint32_t)bits
                                                 : bits != 0};
    const value_id *known = map_get(&d->constants, key, sizeof key);
    if (known)
        return *known;
    value_id id = value_temporary(d, width);
    d->values.items[id] = (struct value){width, true, key[1]};
    void *copy = arena_copy(&d->constants.keys, &id, sizeof id);
    *map_place(&d->constants, key, sizeof key) = copy;
    return id;
}

void add_result(struct decoder *d, struct op *op, value_id value) {
    if (op->result_count == MAX_RESULTS) {
        refuse(d, UNSUPPORTED_FORM);
        return;
    }
    op->result_widths[op->result_count] = (uint8_t)d->values.items[value].width;
    op->results[op->result_count++] = value;
}

void add_source(struct decoder *d, struct op *op, value_id value) {
    if (op->source_count == MAX_SOURCES) {
        refuse(d, UNSUPPORTED_FORM);
        return;
    }
    op->source_widths[op->source_count] = (uint8_t)d->values.items[value].width;
    op->sources[op->source_count++] = value;
}

value_id value_of_result(struct decoder *d, const struct ptx_operand *operand, enum ptx_type type) {
    return operand->kind == OPERAND_REGISTER ? (value_id)operand->reg
                                             : value_temporary(d, width_of_type(type));
}

void add_results(struct decoder *d, struct op *op, const struct ptx_operand *operand,
                 enum ptx_type type) {
    struct ptx_operand_list items = ptx_items(operand);
    EACH(item, &items)
        add_result(d, op, value_of_result(d, item, type));
}

void values_of_halves(struct decoder *d, const struct ptx_operand *operand, bool is_result,
                      value_id halves[2]) {
    if (operand->kind == OPERAND_REGISTER) {
        if (!d->upper_halves)
            d->upper_halves =
                ARENA_ARRAY(&d->program->arena, value_id, d->function->registers.count);
        if (!d->upper_halves[operand->reg])
            d->upper_halves[operand->reg] = value_temporary(d, WIDTH_64);
        halves[0] = (value_id)operand->reg;
        halves[1] = d->upper_halves[operand->reg];
        return;
    }
    struct ptx_operand_list parts = ptx_items(operand);
    if (parts.count != 2 && operand->kind != OPERAND_SINK)
        refuse(d, UNSUPPORTED_FORM);
    for (size_t i = 0; i < 2; i++)
        halves[i] = (is_result ? value_of_result
                               : value_of_source)(d, &parts.items[i % parts.count], PTX_B64);
}

void list_add(struct decoder *d, struct value_list *list, value_id value, enum width width) {
    if (list->count == COUNT_OF(list->items) || d->values.items[value].width != width)
        refuse(d, UNSUPPORTED_FORM);
    else
        list->items[list->count++] = value;
}

void list_operand(struct decoder *d, struct value_list *list, unsigned operand, size_t count,
                  enum ptx_type type) {
    struct ptx_operand_list parts = ptx_items(&d->insn->operands[operand]);
    bool is_result = ptx_operand_role(d->insn, operand) == 'd';
    if (parts.count < count)
        refuse(d, UNSUPPORTED_FORM);
    for (size_t i = 0; i < MIN(count, parts.count); i++)
        list_add(d, list, (is_result ? value_of_result : value_of_source)(d, &parts.items[i], type),
                 width_of_type(type));
}

void emit_wide(struct decoder *d, struct op op, const struct value_list *results,
               const struct value_list *sources) {
    size_t length = MAX(round_up(results->count, MAX_RESULTS) / MAX_RESULTS,
                        round_up(sources->count, MAX_SOURCES) / MAX_SOURCES);
    op.offset = (int64_t)length;
    for (size_t part = 0; part < length; part++) {
        for (size_t i = part * MAX_RESULTS; i < MIN(results->count, (part + 1) * MAX_RESULTS); i++)
            add_result(d, &op, results->items[i]);
        for (size_t i = part * MAX_SOURCES; i < MIN(sources->count, (part + 1) * MAX_SOURCES); i++)
            add_source(d, &op, sources->items[i]);
        emit(d, op);
        op = (struct op){exec_nothing, .role = ROLE_BOOKKEEPING};
    }
}

static value_id emit_for_value(struct decoder *d, struct op op, enum width width) {
    value_id result = value_temporary(d, width);
    op.role = ROLE_BOOKKEEPING;
    add_result(d, &op, result);
    emit(d, op);
    return result;
}

value_id value_of_piece(struct decoder *d, const struct depot_piece *piece, int64_t offset) {
    struct object *local = &d->program->locals.items[piece - d->depot.pieces.items];
    d->takes_local_address = true;
    return emit_for_value(d, (struct op){exec_local_address, .offset = offset, .local = local},
                          WIDTH_64);
}

static value_id value_of_special(struct decoder *d, const struct ptx_operand *operand,
                                 enum width width) {
    enum ptx_special special = operand->special;
    op_handler *run = special_varies_by_lane(special) || width == WIDTH_PREDICATE
                          ? exec_special
                          : d->vector->uniform_special;
    if (special == SPECIAL_TID && width == WIDTH_32)
        run = d->vector->thread_index;
    return emit_for_value(d, (struct op){run, .offset = special_selector(special, operand->axis)},
                          width);
}

// A generic address, unless `in_own_space`.
static value_id value_of_variable(struct decoder *d, const struct ptx_variable *variable,
                                  int64_t offset, enum width width, bool in_own_space) {
    uint64_t address = variable->space == SPACE_LOCAL || variable->space == SPACE_PARAM
                           ? 0
                           : d->module->variables[variable->index].address;
    if (depot_is_in_frame(variable) && variable->owner == d->function && width == WIDTH_64)
        return value_of_piece(d, depot_piece_at(&d->depot, variable, 0), offset);
    if (variable->space == SPACE_PARAM && variable->owner == d->function &&
        !depot_is_in_frame(variable))
        address = SLOT_ADDRESS(parameter_index(variable), PARAMETER);
    if (!address)
        refuse(d, arena_printf(&d->program->arena, "the variable %s is not defined in this module",
                               variable->name));
    if (width != WIDTH_64 && variable->space != SPACE_SHARED)
        refuse(d, "32-bit pointers are supported for shared memory only");
    if (address && variable->space == SPACE_SHARED && d->module->has_flat_shared) {
        struct op op = {exec_flat_address, .offset = (int64_t)SLOT_OF(address, SHARED)};
        add_source(d, &op,
                   value_constant(d, WIDTH_64, (uint64_t)offset - in_own_space * SHARED_WINDOW));
        return emit_for_value(d, op, width);
    }
    if (variable->space == SPACE_SHARED && in_own_space)
        address -= SHARED_WINDOW;
    return value_constant(d, width, address + (uint64_t)offset);
}

static value_id value_of_symbol(struct decoder *d, const struct ptx_operand *operand,
                                enum width width) {
    const struct ptx_symbol *symbol = operand->symbol;
    if (symbol->variable)
        return value_of_variable(d, symbol->variable, operand->is_address ? 0 : operand->value,
                                 width, true);
    if (symbol->kind == SYMBOL_FUNCTION)
        return value_constant(d, width, d->module->functions[symbol->function->index].address);
    refuse(d, arena_printf(&d->program->arena, "%s is not supported", symbol->name));
    return value_constant(d, width, 0);
}

value_id value_negated(struct decoder *d, value_id predicate) {
    return emit_step(d, OP_NOT, PTX_PRED, ROLE_COPY, value_temporary(d, WIDTH_PREDICATE),
                     (value_id[3]){predicate});
}

value_id value_of_source(struct decoder *d, const struct ptx_operand *operand, enum ptx_type type) {
    enum width width = width_of_type(type);
    switch (operand->kind) {
    case OPERAND_REGISTER:
        if (operand->value && !operand->is_address)
            break;
        return operand->negated ? value_negated(d, (value_id)operand->reg) : (value_id)operand->reg;
    case OPERAND_SPECIAL: return value_of_special(d, operand, width);
    case OPERAND_SYMBOL: return value_of_symbol(d, operand, width);
    case OPERAND_INTEGER:
    case OPERAND_F32:
    case OPERAND_F64:
        return value_constant(d, width,
                              operand->negated ? !operand->value : ptx_literal_bits(operand, type));
    default: break;
    }
    refuse(d, UNSUPPORTED_FORM);
    return value_constant(d, width, 0);
}

value_id value_of_origin(struct decoder *d, struct origin origin) {
    switch (origin.kind) {
    case ORIGIN_VARIABLE: return value_of_variable(d, origin.variable, 0, WIDTH_64, false);
    case ORIGIN_REGISTER:
        if (d->values.items[origin.reg].width == WIDTH_64)
            return (value_id)origin.reg;
        break;
    case ORIGIN_TRACKED:
        if (!d->companions[origin.reg])
            d->companions[origin.reg] = value_temporary(d, WIDTH_64);
        return d->companions[origin.reg];
    default: break;
    }
    return value_constant(d, WIDTH_64, 0);
}
