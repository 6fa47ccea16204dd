// The compiler hoists loads out of conditions and discards their values with selp, and or or. Such
// a load only notes its address; it counts as a read where one of those keeps its value.
#include "cpu/decode/decoder.h"
#include "cpu/memory/access.h"

static value_id emit_move(struct decoder *d, value_id to, value_id from) {
    enum width width = d->values.items[from].width;
    return emit_step(d, OP_MOV,
                     width == WIDTH_PREDICATE ? PTX_PRED
                     : width == WIDTH_32      ? PTX_U32
                                              : PTX_U64,
                     ROLE_BOOKKEEPING, to, (value_id[3]){from});
}

static bool share_load(const struct decoder *d, size_t a, size_t b) {
    return MAX(a, b) < d->uses.selections.count &&
           d->uses.selections.items[a].load == d->uses.selections.items[b].load;
}

void begin_speculations(struct decoder *d) {
    d->speculations = NEW_ARRAY(struct speculation, d->uses.selections.count);
    for (size_t i = 0; i < d->uses.selections.count; i++)
        d->speculations[i].has_loaded = i && share_load(d, i - 1, i)
                                            ? d->speculations[i - 1].has_loaded
                                            : emit_move(d, value_temporary(d, WIDTH_PREDICATE),
                                                        value_constant(d, WIDTH_PREDICATE, false));
}

void note_speculation(struct decoder *d, struct op *load) {
    struct op confirm = {exec_confirm_load,
                         .role = ROLE_BOOKKEEPING,
                         .space = load->space,
                         .size = load->size,
                         .offset = load->offset,
                         .insn = d->insn,
                         .index_scale = load->index_scale,
                         .index_is_signed = load->index_is_signed};
    for (size_t i = 0; i < d->uses.selections.count; i++) {
        if (d->uses.selections.items[i].load != insn_index(d))
            continue;
        if (!confirm.source_count) {
            value_id address = load->sources[SOURCE_ADDRESS];
            add_source(d, &confirm,
                       emit_move(d, value_temporary(d, d->values.items[address].width), address));
            add_source(d, &confirm,
                       load->index_scale ? load->sources[SOURCE_ORIGIN]
                                         : value_constant(d, WIDTH_64, 0));
            emit_move(d, d->speculations[i].has_loaded, value_constant(d, WIDTH_PREDICATE, true));
        }
        d->speculations[i].confirm = confirm;
        load->flags |= OP_SPECULATIVE;
    }
}

void emit_confirmations(struct decoder *d) {
    bool may_select = d->insn->opcode == OP_SELP || d->insn->types[0] == PTX_PRED;
    for (size_t i = 0; may_select && i < d->uses.selections.count; i++) {
        const struct selection *selection = &d->uses.selections.items[i];
        struct speculation speculation = d->speculations[i];
        if (selection->selp != insn_index(d) || !speculation.confirm.run)
            continue;
        value_id predicate = value_of_source(d, &d->insn->operands[selection->condition], PTX_PRED);
        value_id sources[3] = {speculation.has_loaded,
                               selection->keeps_if_true ? predicate : value_negated(d, predicate)};
        add_source(d, &speculation.confirm,
                   emit_step(d, OP_AND, PTX_PRED, ROLE_BOOKKEEPING,
                             value_temporary(d, WIDTH_PREDICATE), sources));
        emit(d, speculation.confirm);
        if (!share_load(d, i, i + 1))
            emit_move(d, speculation.has_loaded, value_constant(d, WIDTH_PREDICATE, false));
    }
}
