#include "cpu/memory/widened.h"

#include "ptx/analysis/ignored.h"
#include "ptx/analysis/swaps.h"

bool is_only_widened(const struct warp *warp, const struct op *op, const struct fault *fault) {
    static _Thread_local struct {
        const struct op *op;
        bool ignores_last;
    } last;
    const struct program *program = warp->frame->program;
    if (fault->kind != FAULT_OUTSIDE || fault->effects != EFFECT_READ || op->result_count != 4 ||
        program->module->source.dwarf || fault->address < fault->object_base ||
        fault->address - fault->object_base + op->size - op->element_size != fault->object->size ||
        !space_holds(op->space, fault->object))
        return false;
    if (last.op != op)
        last = (__typeof__(last)){
            op, ignored_elements(&program->module->source, program->function, op->insn) == 1U << 3};
    return last.ignores_last;
}

bool may_hold_small_atomic(const struct warp *warp, const struct op *op, unsigned size) {
    if (size > SWAPPED_WORD_BYTES || !op->insn)
        return false;
    swap_list swaps = swaps_of(warp->frame->program->function);
    bool may_hold = may_serve_small_atomic(op->insn, size, &swaps);
    vec_deinit(&swaps);
    return may_hold;
}
