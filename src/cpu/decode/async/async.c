// Decodes cp.async, st.async, red.async, their groups and mbarriers.
#include "cpu/exec/async.h"
#include "cpu/decode/decoder.h"
#include "cpu/exec/mbarrier.h"
#include "cpu/exec/warp.h"

// How many bytes to read: given, or none if a predicate says to ignore the source, or all.
static value_id source_size(struct decoder *d, uint64_t size) {
    const struct ptx_insn *insn = d->insn;
    value_id all = value_constant(d, WIDTH_32, size);
    if (insn->operand_count - ptx_has(insn, MOD(CACHE_POLICY)) < 4)
        return all;
    value_id given = value_of_source(d, &insn->operands[3], PTX_U32);
    if (d->values.items[given].width != WIDTH_PREDICATE)
        return given;
    value_id sources[3] = {value_constant(d, WIDTH_32, 0), all, given};
    return emit_step(d, OP_SELP, PTX_U32, ROLE_COMPUTE, value_temporary(d, WIDTH_32), sources);
}

static void decode_copy(struct decoder *d) {
    const struct ptx_operand *operands = d->insn->operands;
    uint64_t size = (uint64_t)operands[2].value;
    if (operands[2].kind != OPERAND_INTEGER || (size != 4 && size != 8 && size != 16)) {
        refuse(d, UNSUPPORTED_FORM);
        return;
    }
    struct op load = memory_op(d, &operands[1], SPACE_GLOBAL, 4, (unsigned)size / 4);
    struct op store = memory_op(d, &operands[0], SPACE_SHARED, 4, (unsigned)size / 4);
    load.run = exec_async_load;
    store.run = d->vector->store;
    load.route = store.route = ROUTE_ASYNC;
    add_source(d, &load, source_size(d, size));
    for (uint64_t i = 0; i < size / 4; i++) {
        value_id word = value_temporary(d, WIDTH_32);
        add_result(d, &load, word);
        add_source(d, &store, word);
    }
    emit(d, load);
    emit(d, store);
}

static void emit_wait(struct decoder *d, enum async_queue queue, value_id groups_that_may_remain) {
    struct op op = {exec_async_wait, .offset = queue};
    add_source(d, &op, groups_that_may_remain);
    emit(d, op);
}

// Hardware orders a barrier's operations across the cluster, and CUTLASS relies on that.
struct op mbarrier_op(struct decoder *d, const struct ptx_operand *address, op_handler *run) {
    enum ptx_space space = ptx_ops[d->insn->opcode].unit == UNIT_BULK && d->insn->space
                               ? SPACE_SHARED
                               : d->insn->space;
    struct op op = memory_op(d, address, space, MBARRIER_BYTES, 1);
    op.run = run;
    op.is_on_mbarrier = true;
    op.ordering = run == exec_mbarrier_init ? 0 : ORDER_STRONG | ORDER_CLUSTER_SCOPE;
    return op;
}

static void decode_mbarrier(struct decoder *d, op_handler *run) {
    const struct ptx_insn *insn = d->insn;
    unsigned at = ptx_operand_role(insn, 0) == 'd';
    bool tests = run == exec_mbarrier_test;
    struct op op = mbarrier_op(d, &insn->operands[at], run);
    add_source(d, &op,
               insn->operand_count > at + 1
                   ? value_of_source(d, &insn->operands[at + 1], tests ? PTX_U64 : PTX_U32)
                   : value_constant(d, WIDTH_32, 1));
    if (at)
        add_result(d, &op, value_of_result(d, insn->operands, tests ? PTX_PRED : PTX_U64));
    if (tests && op.result_widths[0] != WIDTH_PREDICATE)
        refuse(d, UNSUPPORTED_FORM);
    op.flags |= tests ? OP_ENDS_RUN : 0;
    emit(d, op);
}

static void decode_signalled_store(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    struct op signal = mbarrier_op(d, &insn->operands[2], exec_signalled_store);
    struct op store =
        memory_op(d, insn->operands, insn->space, ptx_bytes(insn->types[0]), vector_length(insn));
    store.run = exec_nothing;
    store.ordering = 0;
    signal.route = store.route = ROUTE_ASYNC;
    add_data(d, &store, false);
    if (store.element_size < sizeof(uint32_t))
        refuse(d, UNSUPPORTED_FORM);
    emit(d, signal);
    emit(d, store);
}

void decode_async(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    const struct ptx_operand *operands = insn->operands;
    struct op pending = {exec_mbarrier_pending, .role = ROLE_COMPUTE};
    switch (insn->opcode) {
    case OP_CP_ASYNC: decode_copy(d); break;
    case OP_CP_COMMIT: emit(d, (struct op){exec_async_commit, .offset = QUEUE_COPY}); break;
    case OP_CP_WAIT: emit_wait(d, QUEUE_COPY, value_of_source(d, &operands[0], PTX_U32)); break;
    case OP_CP_WAIT_ALL:
        emit(d, (struct op){exec_async_commit, .offset = QUEUE_COPY});
        emit_wait(d, QUEUE_COPY, value_constant(d, WIDTH_32, 0));
        break;
    case OP_BULK_COMMIT: emit(d, (struct op){exec_async_commit, .offset = QUEUE_BULK_READ}); break;
    case OP_BULK_WAIT:
        emit_wait(d, ptx_has(insn, MOD(READ)) ? QUEUE_BULK_READ : QUEUE_BULK_WRITE,
                  value_of_source(d, &operands[0], PTX_U32));
        break;
    case OP_ST_ASYNC:
    case OP_RED_ASYNC: decode_signalled_store(d); break;
    case OP_MBAR_INIT: decode_mbarrier(d, exec_mbarrier_init); break;
    case OP_MBAR_INVAL: break; // it changes nothing that a program may rely on
    case OP_MBAR_TEST:
    case OP_MBAR_TRY: decode_mbarrier(d, exec_mbarrier_test); break;
    case OP_MBAR_PENDING:
        add_source(d, &pending, value_of_source(d, &operands[1], PTX_U64));
        add_result(d, &pending, value_of_result(d, &operands[0], PTX_U32));
        emit(d, pending);
        break;
    default: decode_mbarrier(d, exec_mbarrier_update);
    }
}
