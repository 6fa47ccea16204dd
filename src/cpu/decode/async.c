// Decodes cp.async and mbarrier into the loads, stores and atomics that they amount to.
#include "cpu/exec/async.h"
#include "cpu/decode/decoder.h"

enum { MBARRIER_BYTES = 8, STRONG_IN_BLOCK = ORDER_STRONG | ORDER_BLOCK_SCOPE };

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
    store.run = exec_async_store;
    add_source(d, &load, source_size(d, size));
    for (uint64_t i = 0; i < size / 4; i++) {
        value_id word = value_temporary(d, WIDTH_32);
        add_result(d, &load, word);
        add_source(d, &store, word);
    }
    emit(d, load);
    emit(d, store);
}

static void emit_wait(struct decoder *d, value_id groups_that_may_remain) {
    struct op op = {exec_async_wait};
    add_source(d, &op, groups_that_may_remain);
    emit(d, op);
}

static struct op mbarrier_op(struct decoder *d, op_handler *run, unsigned ordering) {
    const struct ptx_insn *insn = d->insn;
    struct op op = memory_op(d, &insn->operands[ptx_operand_role(insn, 0) == 'd'], insn->space,
                             MBARRIER_BYTES, 1);
    op.run = run;
    op.ordering = (uint8_t)ordering;
    return op;
}

static void emit_with_result(struct decoder *d, struct op op, value_id result) {
    add_result(d, &op, result);
    emit(d, op);
}

static void decode_init(struct decoder *d) {
    struct op fresh = {exec_mbarrier_fresh, .role = ROLE_COMPUTE},
              store = mbarrier_op(d, d->vector->store, 0);
    value_id state = value_temporary(d, WIDTH_64);
    add_source(d, &fresh, value_of_source(d, &d->insn->operands[1], PTX_U32));
    emit_with_result(d, fresh, state);
    add_source(d, &store, state);
    emit(d, store);
}

static void emit_arrival(struct decoder *d, value_id count, value_id token) {
    struct op arrive = mbarrier_op(d, d->vector->atomic, STRONG_IN_BLOCK | ORDER_RELEASE);
    add_source(d, &arrive, count);
    emit_with_result(d, arrive, token);
}

// The copies are already done, so their arrival follows at once. Without .noinc it cancels out
// the increment that the instruction makes first.
static void decode_copy_arrival(struct decoder *d) {
    value_id token = value_temporary(d, WIDTH_64);
    emit_arrival(d, value_constant(d, WIDTH_32, ptx_has(d->insn, MOD(NOINC))), token);
    struct op attach = mbarrier_op(d, exec_async_attach, 0);
    attach.role = ROLE_BOOKKEEPING;
    add_source(d, &attach, token);
    emit(d, attach);
}

static void decode_test(struct decoder *d) {
    value_id state = value_temporary(d, WIDTH_64);
    struct op load = mbarrier_op(d, d->vector->load, STRONG_IN_BLOCK | ORDER_ACQUIRE),
              test = mbarrier_op(d, exec_mbarrier_test, 0);
    emit_with_result(d, load, state);
    test.role = ROLE_COMPUTE;
    add_source(d, &test, state);
    add_source(d, &test, value_of_source(d, &d->insn->operands[2], PTX_U64));
    emit_with_result(d, test, value_of_result(d, &d->insn->operands[0], PTX_PRED));
}

void decode_async(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    const struct ptx_operand *operands = insn->operands;
    struct op pending = {exec_mbarrier_pending, .role = ROLE_COMPUTE};
    switch (insn->opcode) {
    case OP_CP_ASYNC: decode_copy(d); break;
    case OP_CP_COMMIT: emit(d, (struct op){exec_async_commit}); break;
    case OP_CP_WAIT: emit_wait(d, value_of_source(d, &operands[0], PTX_U32)); break;
    case OP_CP_WAIT_ALL:
        emit(d, (struct op){exec_async_commit});
        emit_wait(d, value_constant(d, WIDTH_32, 0));
        break;
    case OP_CP_ARRIVE: decode_copy_arrival(d); break;
    case OP_MBAR_INIT: decode_init(d); break;
    case OP_MBAR_ARRIVE:
    case OP_MBAR_DROP:
        emit_arrival(d,
                     insn->operand_count > 2 ? value_of_source(d, &operands[2], PTX_U32)
                                             : value_constant(d, WIDTH_32, 1),
                     value_of_result(d, &operands[0], PTX_U64));
        break;
    case OP_MBAR_TEST:
    case OP_MBAR_TRY: decode_test(d); break;
    case OP_MBAR_PENDING:
        add_source(d, &pending, value_of_source(d, &operands[1], PTX_U64));
        emit_with_result(d, pending, value_of_result(d, &operands[0], PTX_U32));
        break;
    default: break; // mbarrier.inval changes nothing that a program may rely on
    }
}
