// Finds the functions that a kernel can reach, and what they ask of its checked form.
#include "gpu/instrument/rewriter.h"

// On an H100, a frame of 40 bytes became one of 112, and the smallest grow the most.
enum { RECURSION_STACK_FACTOR = 8, POINTER_CALL_STACK_FACTOR = 2 };

enum visit { UNSEEN, ON_THE_WAY, DONE };

struct walk {
    struct job *job;
    uint8_t *visits; // by function
    VEC(const struct ptx_function *) finished;
};

static void add_target(struct job *job, const struct ptx_symbol *symbol) {
    if (symbol->kind != SYMBOL_FUNCTION || symbol->function->is_kernel ||
        !symbol->function->has_body)
        return;
    EACH(known, &job->targets)
        if (*known == symbol->function)
            return;
    vec_push(&job->targets, symbol->function);
}

static const struct ptx_symbol *function_taken(const struct ptx_insn *insn) {
    bool names_symbol = insn->opcode == OP_MOV && insn->operands[1].kind == OPERAND_SYMBOL;
    return names_symbol && insn->operands[1].symbol->kind == SYMBOL_FUNCTION
               ? insn->operands[1].symbol
               : NULL;
}

static void find_targets(struct job *job) {
    const struct ptx_module *module = job->source->module;
    EACH(variable, &module->variables)
        EACH(relocation, &(*variable)->initial.relocations)
            add_target(job, relocation->symbol);
    EACH(function, &module->functions)
        EACH(insn, &(*function)->insns)
            if (function_taken(insn))
                add_target(job, function_taken(insn));
}

static void visit(struct walk *walk, const struct ptx_function *function);

static void visit_targets(struct walk *walk) {
    struct job *job = walk->job;
    job->code->stack_factor = MAX(job->code->stack_factor, POINTER_CALL_STACK_FACTOR);
    if (!job->targets.count)
        find_targets(job);
    EACH(target, &job->targets)
        visit(walk, *target);
}

static void visit(struct walk *walk, const struct ptx_function *function) {
    struct job *job = walk->job;
    if (walk->visits[function->index] == ON_THE_WAY)
        job->code->stack_factor = RECURSION_STACK_FACTOR;
    if (walk->visits[function->index] != UNSEEN || !function->has_body)
        return;
    walk->visits[function->index] = ON_THE_WAY;
    EACH(insn, &function->insns) {
        const struct ptx_operand *callee = insn->opcode == OP_CALL ? &insn->operands[1] : NULL;
        job->sees_convergence |= insn->opcode == OP_ACTIVEMASK;
        if (callee && callee->kind == OPERAND_REGISTER)
            visit_targets(walk);
        else if (callee && callee->kind == OPERAND_SYMBOL && callee->symbol->function)
            visit(walk, callee->symbol->function);
    }
    walk->visits[function->index] = DONE;
    vec_push(&walk->finished, function);
}

void find_functions(struct job *job) {
    struct walk walk = {job, NEW_ARRAY(uint8_t, job->source->module->functions.count)};
    visit(&walk, job->kernel);
    while (walk.finished.count)
        vec_push(&job->functions, vec_pop(&walk.finished));
    vec_deinit(&walk.finished);
    free(walk.visits);
}

bool instrument_needs_every_kernel(const struct ptx_module *module) {
    EACH(function, &module->functions) {
        if (!(*function)->has_body && is_heap_function((*function)->name))
            return true;
        EACH(insn, &(*function)->insns)
            if (function_taken(insn))
                return true;
    }
    return false;
}
