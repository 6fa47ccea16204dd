// What a launch needs to know of a kernel: its parameters, and the shared variables it can reach.
#include "cpu/module.h"
#include "cpu/scalar/invalid.h"

// Checkers are quickest on whole, aligned rows.
enum { SHARED_STORAGE_ALIGNMENT = ROW_BYTES };

struct reach {
    struct kernel *kernel;
    bool *seen; // by function index
    VEC(const struct ptx_function *) work;
    bool calls_through_pointer, launches_children;
    uint64_t storage_end, dynamic_alignment;
};

static void reach_function(struct reach *reach, const struct ptx_symbol *symbol) {
    if (symbol->kind != SYMBOL_FUNCTION || symbol->function->is_kernel ||
        reach->seen[symbol->function->index])
        return;
    reach->seen[symbol->function->index] = true;
    reach->launches_children |= strstr(symbol->name, "LaunchDevice") != NULL;
    vec_push(&reach->work, symbol->function);
}

static void reach_variable(struct reach *reach, const struct ptx_variable *variable) {
    struct kernel *kernel = reach->kernel;
    bool is_flat = kernel->module->has_flat_shared;
    if (variable->space == SPACE_SHARED && variable->is_extern)
        reach->dynamic_alignment = MAX(reach->dynamic_alignment, variable->align);
    if (variable->space != SPACE_SHARED || variable->is_extern)
        return;
    uint64_t address = kernel->module->variables[variable->index].address;
    if (kernel->shared[SLOT_OF(address, SHARED)])
        return;
    reach->storage_end =
        round_up(reach->storage_end, is_flat ? variable->align : SHARED_STORAGE_ALIGNMENT);
    struct object object = {
        address,       variable->size,        NULL, reach->storage_end, variable->size,
        OBJECT_SHARED, .name = variable->name};
    kernel->shared[SLOT_OF(address, SHARED)] =
        arena_copy(&kernel->module->ptx->arena, &object, sizeof object);
    kernel->static_shared_bytes =
        round_up(kernel->static_shared_bytes, variable->align) + variable->size;
    reach->storage_end += variable->size;
}

static enum thread_group group_ordered_by(const struct ptx_insn *insn) {
    bool releases = insn->opcode == OP_MEMBAR || insn->opcode == OP_FENCE ||
                    ptx_has(insn, MOD(RELEASE) | MOD(ACQ_REL) | MOD(SC)) ||
                    (insn->opcode == OP_ST && ptx_has(insn, MOD(RELAXED)));
    if (ptx_ops[insn->opcode].unit == UNIT_ASYNC || ptx_ops[insn->opcode].unit == UNIT_BULK ||
        ptx_ops[insn->opcode].unit == UNIT_CLUSTER || insn->opcode == OP_WGMMA_WAIT ||
        insn->opcode == OP_MAP_FENCE)
        return GROUP_BLOCK;
    if (releases)
        return ptx_has(insn, MOD(CTA) | MOD(CLUSTER)) || insn->space == SPACE_SHARED ? GROUP_BLOCK
                                                                                     : GROUP_GRID;
    bool counts_threads = ptx_ops[insn->opcode].unit == UNIT_BLOCK &&
                          insn->operand_count > (insn->opcode == OP_BAR_RED ? 3 : 1);
    return counts_threads ? GROUP_BLOCK : GROUP_WARP;
}

static void reach_operands(struct reach *reach, const struct ptx_insn *insn) {
    reach->kernel->synchronises = MAX(reach->kernel->synchronises, group_ordered_by(insn));
    reach->kernel->may_divide_by_zero |= may_divide_by_zero(insn);
    reach->kernel->uses_async_proxy |= ptx_ops[insn->opcode].unit == UNIT_BULK ||
                                       ptx_ops[insn->opcode].addressing == ADDRESSING_DESCRIPTOR;
    reach->kernel->releases_dependents |= insn->opcode == OP_GRID_RELEASE;
    reach->calls_through_pointer |=
        insn->opcode == OP_CALL && insn->operands[1].kind == OPERAND_REGISTER;
    for (unsigned i = 0; i < insn->operand_count; i++) {
        const struct ptx_operand *operand = &insn->operands[i];
        if (ptx_operand_variable(operand))
            reach_variable(reach, ptx_operand_variable(operand));
        else if (operand->kind == OPERAND_SYMBOL)
            reach_function(reach, operand->symbol);
    }
}

static void follow_calls(struct reach *reach) {
    while (reach->work.count) {
        const struct ptx_function *function = vec_pop(&reach->work);
        EACH(insn, &function->insns)
            reach_operands(reach, insn);
    }
}

static void reach_address_taken_functions(struct reach *reach) {
    const struct ptx_module *ptx = reach->kernel->module->ptx;
    EACH(variable, &ptx->variables)
        EACH(relocation, &(*variable)->initial.relocations)
            reach_function(reach, relocation->symbol);
    EACH(function, &ptx->functions)
        EACH(insn, &(*function)->insns)
            if (insn->opcode == OP_MOV && insn->operands[1].kind == OPERAND_SYMBOL)
                reach_function(reach, insn->operands[1].symbol);
}

static void lay_out_shared(struct kernel *kernel) {
    struct ptx_module *ptx = kernel->module->ptx;
    struct reach reach = {kernel, NEW_ARRAY(bool, ptx->functions.count),
                          .storage_end = RESERVED_SHARED_BYTES, .dynamic_alignment = 16};
    kernel->shared = ARENA_ARRAY(&ptx->arena, struct object *, kernel->module->shared_slots);
    vec_push(&reach.work, kernel->function);
    follow_calls(&reach);
    // A pointer may come from a kernel that has yet to run, and workers lay out children.
    if (reach.calls_through_pointer || reach.launches_children)
        EACH(function, &ptx->functions)
            ptx_require_function(ptx, *function);
    if (reach.calls_through_pointer) {
        reach_address_taken_functions(&reach);
        follow_calls(&reach);
    }
    if (reach.launches_children)
        kernel->synchronises = GROUP_GRID;
    reach.storage_end =
        round_up(reach.storage_end, kernel->module->has_flat_shared ? reach.dynamic_alignment
                                                                    : SHARED_STORAGE_ALIGNMENT);
    struct object *special = ARENA_ARRAY(&ptx->arena, struct object, 2);
    special[0] = (struct object){SLOT_ADDRESS(SHARED_SLOT_RESERVED, SHARED), RESERVED_SHARED_BYTES,
                                 .size = RESERVED_SHARED_BYTES, .kind = OBJECT_RESERVED_SHARED};
    special[1] = (struct object){SLOT_ADDRESS(SHARED_SLOT_DYNAMIC, SHARED),
                                 .offset = reach.storage_end, .kind = OBJECT_DYNAMIC_SHARED};
    kernel->shared[SHARED_SLOT_RESERVED] = &special[0];
    kernel->shared[SHARED_SLOT_DYNAMIC] = &special[1];
    free(reach.seen);
    vec_deinit(&reach.work);
}

uint32_t kernel_parameter_offset(const struct ptx_function *function, size_t index) {
    uint64_t offset = 0;
    for (size_t i = 0; i < index; i++)
        offset = round_up(offset, function->parameters.items[i]->align) +
                 function->parameters.items[i]->size;
    return (uint32_t)MIN(round_up(offset, function->parameters.items[index]->align), INT32_MAX);
}

static void lay_out_parameters(struct kernel *kernel) {
    const struct ptx_function *function = kernel->function;
    kernel->parameters =
        ARENA_ARRAY(&kernel->module->ptx->arena, struct object, function->parameters.count);
    for (size_t i = 0; i < function->parameters.count; i++) {
        uint64_t offset = round_up(kernel->parameter_bytes, function->parameters.items[i]->align),
                 size = function->parameters.items[i]->size;
        kernel->parameters[i] =
            (struct object){SLOT_ADDRESS(i, PARAMETER), size, NULL, offset, size, OBJECT_PARAMETER};
        kernel->parameter_bytes = (uint32_t)MIN(offset + size, INT32_MAX);
    }
}

struct kernel *module_kernel(struct module *module, const char *name) {
    const struct ptx_symbol *symbol = ptx_find_symbol(module->ptx, name);
    if (!symbol || symbol->kind != SYMBOL_FUNCTION || !symbol->function->is_kernel ||
        !symbol->function->has_body || !ptx_require_function(module->ptx, symbol->function))
        return NULL;
    struct kernel **kernel = &module->functions[symbol->function->index].kernel;
    if (!*kernel) {
        *kernel = ARENA_NEW(&module->ptx->arena, struct kernel);
        **kernel = (struct kernel){module, symbol->function, .lock = PTHREAD_MUTEX_INITIALIZER};
        lay_out_parameters(*kernel);
        lay_out_shared(*kernel);
    }
    return module->ptx->late_error ? NULL : *kernel;
}
