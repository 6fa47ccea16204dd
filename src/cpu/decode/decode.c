// Decodes a function block by block, and links the jumps between the blocks.
#include "cpu/decode/decoder.h"
#include "cpu/exec/warp.h"

// An edge of the control-flow graph, and the operation that follows it.
struct jump {
    size_t op;
    int32_t from;
};

struct layout {
    size_t *block_starts, *latches; // operation indices, by block
    VEC(struct jump) jumps;
};

const struct probes *program_probes;

static void emit_probes(struct decoder *d, uint32_t index) {
    if (!program_probes)
        return;
    struct op op = {exec_pause, .role = ROLE_BOOKKEEPING, .flags = OP_ENDS_RUN, .offset = index,
                    .insn = &d->function->insns.items[index]};
    if (program_probes->starts_statement(d->module, d->function, index))
        emit(d, op);
    op.run = program_probes->before_instruction;
    emit(d, op);
}

static bool exits_by_instruction(const struct decoder *d, const struct cfg_block *block) {
    if (block->exit != CFG_JUMP)
        return block->exit == CFG_BRANCH || block->exit == CFG_SWITCH;
    // A block may also just run into one that starts with a jump.
    const struct ptx_insn *last = &d->function->insns.items[block->end];
    return block->end < d->function->insns.count && last->opcode == OP_BRA &&
           last->guard == PTX_NO_REGISTER &&
           d->cfg.blocks.items[block->successors.items[0]].first ==
               last->operands[0].symbol->position;
}

static void emit_refusal(struct decoder *d) {
    emit(d, (struct op){exec_unsupported, .flags = OP_ENDS_RUN, .problem = d->problem});
    d->problem = NULL;
}

static void decode_instruction(struct decoder *d) {
    size_t first_op = d->program->ops.count;
    emit_register_use(d);
    switch (ptx_ops[d->insn->opcode].unit) {
    case UNIT_ALU: decode_arithmetic(d); break;
    case UNIT_MEMORY: decode_memory(d); break;
    case UNIT_ASYNC: decode_async(d); break;
    default: decode_control(d);
    }
    emit_confirmations(d);
    emit_companions(d);
    if (d->problem) {
        d->program->ops.count = first_op;
        emit_refusal(d);
    }
}

static void decode_exit(struct decoder *d, struct layout *layout, int32_t index) {
    const struct cfg_block *block = &d->cfg.blocks.items[index];
    struct op op = {exec_jump, .role = ROLE_BOOKKEEPING};
    if (block->exit == CFG_BRANCH || block->exit == CFG_SWITCH) {
        d->insn = &d->function->insns.items[block->end];
        op =
            (struct op){block->exit == CFG_BRANCH ? exec_branch : exec_switch, .role = ROLE_BRANCH};
        add_source(d, &op,
                   block->exit == CFG_BRANCH ? (value_id)d->insn->guard
                                             : value_of_source(d, &d->insn->operands[0], PTX_U32));
    } else if (block->exit == CFG_RETURN) {
        emit(d, (struct op){exec_return});
    }
    if (d->problem)
        emit_refusal(d);
    if (block->successors.count) {
        vec_push(&layout->jumps, (struct jump){d->program->ops.count, index});
        emit(d, op);
    }
}

static void decode_block(struct decoder *d, struct layout *layout, int32_t index) {
    const struct cfg_block *block = &d->cfg.blocks.items[index];
    layout->block_starts[index] = d->program->ops.count;
    for (uint32_t i = block->first; i < block->end; i++) {
        d->insn = &d->function->insns.items[i];
        if (d->insn->guard == PTX_NO_REGISTER)
            emit_probes(d, i);
        if (!d->is_decoded[i])
            decode_instruction(d);
    }
    if (exits_by_instruction(d, block))
        emit_probes(d, block->end);
    decode_exit(d, layout, index);
    int32_t loop = block->loop_end == CFG_NONE ? block->loop : index;
    for (; loop != CFG_NONE && d->cfg.blocks.items[loop].loop_end == index;
         loop = d->cfg.blocks.items[loop].loop) {
        layout->latches[loop] = d->program->ops.count;
        emit(d, (struct op){exec_loop, .role = ROLE_BOOKKEEPING});
    }
}

// A jump backward to a loop's header goes by way of the loop's latch.
static const struct op *target_of(const struct decoder *d, const struct layout *layout,
                                  int32_t from, int32_t to) {
    bool repeats = to <= from && d->cfg.blocks.items[to].loop_end != CFG_NONE;
    return &d->program->ops.items[repeats ? layout->latches[to] : layout->block_starts[to]];
}

static void link_jumps(struct decoder *d, const struct layout *layout) {
    struct op *ops = d->program->ops.items;
    for (size_t i = 0; i < d->cfg.blocks.count; i++)
        if (d->cfg.blocks.items[i].loop_end != CFG_NONE)
            ops[layout->latches[i]].target = &ops[layout->block_starts[i]];
    EACH(jump, &layout->jumps) {
        const struct cfg_block *block = &d->cfg.blocks.items[jump->from];
        struct op *op = &ops[jump->op];
        const struct op **targets =
            ARENA_ARRAY(&d->program->arena, const struct op *, block->successors.count);
        for (size_t i = 0; i < block->successors.count; i++)
            targets[i] = target_of(d, layout, jump->from, block->successors.items[i]);
        if (block->exit == CFG_SWITCH) {
            op->targets = targets;
            op->offset = (int64_t)block->successors.count;
        } else if (block->exit == CFG_BRANCH) {
            op->target = targets[op->insn->guard_negated];
            op->otherwise = targets[!op->insn->guard_negated];
        } else {
            op->target = targets[0];
        }
    }
}

static void decode_body(struct decoder *d) {
    size_t block_count = d->cfg.blocks.count;
    struct layout layout = {NEW_ARRAY(size_t, block_count), NEW_ARRAY(size_t, block_count), {0}};
    EACH(reg, &d->function->registers)
        value_temporary(d, width_of_type(reg->type));
    d->carry = value_temporary(d, WIDTH_PREDICATE);
    begin_speculations(d);
    find_product_registers(d);
    if (d->function->is_kernel && !program_probes) {
        ptx_find_definitions(d->function, d->definitions);
        hoist_uniform_values(d);
        find_indexed_accesses(d);
    }
    for (size_t i = 0; i < block_count; i++)
        decode_block(d, &layout, (int32_t)i);
    link_jumps(d, &layout);
    bool *run_starts = NEW_ARRAY(bool, d->program->ops.count);
    for (size_t i = 0; i < block_count; i++)
        run_starts[layout.block_starts[i]] = true;
    assign_rows(d, run_starts);
    free(run_starts);
    free(layout.block_starts);
    free(layout.latches);
    vec_deinit(&layout.jumps);
}

struct program *program_decode(struct module *module, const struct ptx_function *function) {
    struct program *program = NEW(struct program);
    program->module = module;
    program->function = function;
    struct decoder d = {module,
                        function,
                        vector_set(),
                        program,
                        .companions = NEW_ARRAY(value_id, function->registers.count),
                        .definitions =
                            NEW_ARRAY(const struct ptx_insn *, function->registers.count),
                        .is_decoded = NEW_ARRAY(bool, function->insns.count),
                        .indexings = NEW_ARRAY(const struct ptx_insn *, function->insns.count)};
    cfg_init(&d.cfg, function);
    depot_init(&d.depot, &module->source, function);
    origins_init(&d.origins, function, &d.cfg, &d.depot);
    uses_init(&d.uses, function, &d.cfg);
    if (!function->has_body)
        refuse(&d, "the function is not defined in this module");
    lay_out_frame(&d);
    if (d.problem)
        emit_refusal(&d);
    else
        decode_body(&d);
    if (!d.takes_local_address && !program_probes)
        vec_deinit(&program->locals);
    uses_deinit(&d.uses);
    origins_deinit(&d.origins);
    depot_deinit(&d.depot);
    cfg_deinit(&d.cfg);
    vec_deinit(&d.values);
    free(d.speculations);
    map_deinit(&d.constants);
    map_deinit(&d.whole_variables);
    free(d.companions);
    free(d.product_registers);
    free((void *)d.definitions);
    free(d.is_decoded);
    free((void *)d.indexings);
    return program;
}
