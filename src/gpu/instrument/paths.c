// Numbers the chains of calls that lead from the kernel to each function, as Ball and Larus number
// paths: a call adds a constant to its caller's number. So a few bits of the tag give a whole
// stack. In any function but the kernel, 0 means that the chain is lost, to recursion or for lack
// of bits.
#include "gpu/instrument/rewriter.h"

struct numbering {
    struct job *job;
    // By function.
    uint32_t *path_counts;
    bool *is_final; // its callers have all been numbered, but for recursion
};

static void number_call(struct numbering *n, const struct ptx_function *caller,
                        const struct ptx_insn *insn) {
    const struct ptx_operand *operand = &insn->operands[1];
    const struct ptx_function *named =
        operand->kind == OPERAND_SYMBOL ? operand->symbol->function : NULL;
    struct {
        const struct ptx_function **items;
        size_t count;
    } callees = {&named, named && named->has_body};
    if (operand->kind == OPERAND_REGISTER)
        callees = (__typeof__(callees)){n->job->targets.items, n->job->targets.count};
    uint32_t first = 1, count = n->path_counts[caller->index] ?: 1;
    bool is_recursive = false;
    EACH(callee, &callees) {
        first = MAX(first, n->path_counts[(*callee)->index]);
        is_recursive |= n->is_final[(*callee)->index];
    }
    if (is_recursive || first + count > MAX_PATHS)
        return;
    EACH(callee, &callees) {
        n->path_counts[(*callee)->index] = first + count;
        vec_push(&n->job->code->calls, (struct code_call){caller, *callee, insn, first, count});
    }
    *map_place(&n->job->path_steps, &insn, sizeof(void *)) = (void *)(uintptr_t)first;
}

void number_paths(struct job *job) {
    size_t count = job->source->module->functions.count;
    struct numbering n = {job, NEW_ARRAY(uint32_t, count), NEW_ARRAY(bool, count)};
    EACH(function, &job->functions) {
        n.is_final[(*function)->index] = true;
        EACH(insn, &(*function)->insns)
            if (insn->opcode == OP_CALL)
                number_call(&n, *function, insn);
    }
    free(n.path_counts);
    free(n.is_final);
}

void put_path_step(struct rewriter *r, const struct ptx_insn *call) {
    uint64_t step = (uintptr_t)map_get(&r->job->path_steps, &call, sizeof(void *));
    if (step)
        line(r, "add.s64 %%wc_tag, %%wc_tag, %#lx;", step << TAG_SITE_BITS);
    else
        line(r, "and.b64 %%wc_tag, %%wc_tag, %#lx;", UINT64_MAX << TAG_LAUNCH_SHIFT);
}

const struct code_call *call_on_path(const struct checked_code *code,
                                     const struct ptx_function *function, uint32_t path) {
    EACH(call, &code->calls)
        if (call->callee == function && path - call->first_path < call->path_count)
            return call;
    return NULL;
}
