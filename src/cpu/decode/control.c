// Decodes calls, exits and the instructions at which threads meet.
#include "cpu/decode/decoder.h"
#include "cpu/exec/builtin.h"
#include "cpu/exec/cluster.h"
#include "cpu/exec/collective.h"
#include "cpu/exec/special.h"
#include "cpu/matrix/matrix.h"

static struct row_span *spans_of(struct decoder *d, const struct ptx_operand *list) {
    struct row_span *spans = ARENA_ARRAY(&d->program->arena, struct row_span, list->count);
    for (size_t i = 0; i < list->count; i++)
        spans[i] = variable_span(d, ptx_operand_variable(&list->items[i]));
    return spans;
}

static void decode_call(struct decoder *d) {
    const struct ptx_operand *results = &d->insn->operands[0], *callee = results + 1,
                             *arguments = results + 2;
    struct call *call = ARENA_NEW(&d->program->arena, struct call);
    *call = (struct call){NULL, spans_of(d, arguments), spans_of(d, results), arguments->count,
                          results->count};
    struct op op = {exec_call, .flags = OP_ENDS_RUN, .call = call};
    if (callee->kind != OPERAND_SYMBOL) {
        op.role = ROLE_BRANCH;
        add_source(d, &op, value_of_source(d, callee, PTX_U64));
    } else if (callee->symbol->kind == SYMBOL_FUNCTION && callee->symbol->function->has_body) {
        call->callee = callee->symbol->function;
        emit(d, (struct op){exec_await_late_lanes, .role = ROLE_BOOKKEEPING, .flags = OP_ENDS_RUN});
    } else if ((op.run = builtin_find(callee->symbol->name, call))) {
        op.role = ROLE_BUILTIN;
    } else {
        refuse(d, arena_printf(&d->program->arena, "the function %s is not defined in this module",
                               callee->symbol->name));
    }
    emit(d, op);
}

static void require_widths(struct decoder *d, const uint8_t *widths, size_t count,
                           enum width width) {
    for (size_t i = 0; i < count; i++)
        if (widths[i] != width)
            refuse(d, UNSUPPORTED_FORM);
}

static void decode_collective(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    struct op op = {exec_collective, .flags = OP_ENDS_RUN};
    unsigned first_source = insn->opcode != OP_BAR_WARP;
    enum ptx_type value_type = insn->opcode == OP_VOTE ? PTX_PRED : insn->types[0] ?: PTX_U32;
    for (unsigned i = first_source; i < insn->operand_count; i++)
        add_source(d, &op, value_of_source(d, &insn->operands[i], i == 1 ? value_type : PTX_U32));
    // Before sm_70, shuffles and votes could leave their mask out, and meant the active lanes.
    if (insn->operand_count < (insn->opcode == OP_SHFL ? 5 : 3) && first_source &&
        insn->opcode != OP_ELECT) {
        struct op active = {exec_activemask, .role = ROLE_BOOKKEEPING};
        add_result(d, &active, value_temporary(d, WIDTH_32));
        emit(d, active);
        add_source(d, &op, active.results[0]);
    }
    if (first_source)
        add_results(d, &op, &insn->operands[0], PTX_U32);
    require_widths(d, op.source_widths + first_source, op.source_count - first_source, WIDTH_32);
    if (ptx_is_float(value_type) ||
        (first_source && insn->opcode != OP_ELECT && !ptx_has(insn, ~MOD(SYNC))))
        refuse(d, UNSUPPORTED_FORM);
    if (insn->opcode == OP_SHFL && op.source_widths[0] == WIDTH_32 &&
        op.result_widths[0] == WIDTH_32)
        op.run = d->vector->shuffle;
    if (insn->opcode == OP_VOTE && op.source_count == 2 && op.source_widths[0] == WIDTH_PREDICATE &&
        op.result_count == 1 && op.result_widths[0] != WIDTH_64)
        op.run = d->vector->vote;
    emit(d, op);
}

static void decode_barrier(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    bool reduces = insn->opcode == OP_BAR_RED;
    const struct ptx_operand *number = &insn->operands[reduces];
    struct op op = {exec_barrier, .flags = OP_ENDS_RUN};
    add_source(d, &op, value_of_source(d, number, PTX_U32));
    add_source(d, &op,
               insn->operand_count - 2 * reduces > 1 ? value_of_source(d, number + 1, PTX_U32)
                                                     : value_constant(d, WIDTH_32, 0));
    if (reduces) {
        add_source(d, &op, value_of_source(d, &insn->operands[insn->operand_count - 1], PTX_PRED));
        add_results(d, &op, &insn->operands[0], insn->types[0]);
    }
    emit(d, op);
}

static void emit_with_operand(struct decoder *d, op_handler *run, enum op_role role) {
    struct op op = {run, .role = (uint8_t)role};
    if (ptx_operand_role(d->insn, 0) == 'd')
        add_results(d, &op, &d->insn->operands[0], PTX_U64);
    else if (run == exec_nanosleep)
        add_source(d, &op, value_of_source(d, &d->insn->operands[0], PTX_U32));
    emit(d, op);
}

static void decode_cancel_query(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    value_id halves[2];
    struct op op = {exec_cancel_query, .role = ROLE_COMPUTE};
    values_of_halves(d, &insn->operands[1], false, halves);
    add_source(d, &op, halves[0]);
    add_source(d, &op, halves[1]);
    struct ptx_operand_list results = ptx_results(insn);
    EACH(result, &results)
        add_result(d, &op, value_of_result(d, result, insn->types[0]));
    emit(d, op);
}

static void decode_cluster(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    struct op op = {insn->opcode == OP_CLUSTER_WAIT ? exec_cluster_wait : exec_cluster_arrive,
                    .flags = OP_ENDS_RUN};
    if (insn->operand_count) {
        op = (struct op){insn->opcode == OP_MAPA ? exec_map_address : exec_rank_of_address,
                         .role = ROLE_COMPUTE};
        for (unsigned i = 1; i < insn->operand_count; i++)
            add_source(d, &op,
                       value_of_source(d, &insn->operands[i], i == 1 ? insn->types[0] : PTX_U32));
        add_results(d, &op, &insn->operands[0], insn->types[0]);
    }
    emit(d, op);
}

void decode_control(struct decoder *d) {
    switch (ptx_ops[d->insn->opcode].unit) {
    case UNIT_CLUSTER:
        (d->insn->opcode == OP_CANCEL_QUERY ? decode_cancel_query : decode_cluster)(d);
        return;
    case UNIT_BULK: decode_bulk(d); return;
    case UNIT_WARP: decode_collective(d); return;
    case UNIT_BLOCK: decode_barrier(d); return;
    case UNIT_MATRIX: decode_matrix(d); return;
    case UNIT_TEXTURE: decode_texture(d); return;
    case UNIT_HINT: emit_with_operand(d, exec_nothing, ROLE_BOOKKEEPING); return;
    default: break;
    }
    switch (d->insn->opcode) {
    case OP_CALL: decode_call(d); break;
    case OP_ACTIVEMASK: emit_with_operand(d, exec_activemask, ROLE_BOOKKEEPING); break;
    case OP_NANOSLEEP: emit_with_operand(d, exec_nanosleep, ROLE_BOOKKEEPING); break;
    case OP_RET: emit(d, (struct op){exec_return}); break;
    case OP_EXIT: emit(d, (struct op){exec_exit}); break;
    case OP_TRAP:
    case OP_BRKPT: emit(d, (struct op){exec_trap}); break;
    case OP_UNKNOWN: refuse(d, "the instruction is not supported"); break;
    default: refuse(d, "the branch leads to no label of this function");
    }
}
