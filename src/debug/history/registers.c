#include "debug/history/registers.h"

#include "debug/view.h"

static struct {
    uint32_t depth;
    size_t wanted;
    const struct program *program; // of the latest frame at that depth
    struct find *writes;           // by register
    struct find call;              // the latest instruction of its caller
} followed;

void registers_begin(uint64_t address) {
    free(followed.writes);
    followed = (__typeof__(followed)){
        record_depth(address),
        (address % (1 << RECORD_BITS) - offsetof(struct record, registers)) / sizeof(uint64_t)};
}

static bool is_skipped(const struct ptx_insn *insn, const struct frame *frame, unsigned lane) {
    if (insn->guard == PTX_NO_REGISTER)
        return false;
    struct register_row row = frame->program->registers[insn->guard];
    return row_read(frame->rows + row.offset, row.width, lane) == insn->guard_negated;
}

// The compiler moves a variable from register to register, at lines that do not assign to it.
static bool only_moves_variable(const struct program *program, const struct ptx_insn *insn) {
    if (insn->opcode != OP_MOV || insn->operands[0].kind != OPERAND_REGISTER ||
        insn->operands[1].kind != OPERAND_REGISTER)
        return false;
    const uint32_t *variables =
        loaded_twins_find(program->module)->variables_by_register[program->function->index];
    uint32_t to = variables[insn->operands[0].reg], from = variables[insn->operands[1].reg];
    return !to || !from || to == from;
}

void registers_follow(struct thread thread) {
    const struct frame *frame = live_threads.frame;
    const struct program *program = frame->program;
    struct find here = {FOUND_PLACE, moment_at(history.time, thread.lane), id_of(thread)};
    if (frame->depth + 1 == followed.depth) {
        followed.call = here;
        followed.program = NULL;
    }
    if (frame->depth != followed.depth)
        return;
    if (!followed.program || program != followed.program) {
        free(followed.writes);
        followed.writes = NEW_ARRAY(struct find, program->function->registers.count);
        followed.program = program;
    }
    const struct ptx_insn *insn = &program->function->insns.items[live_threads.index];
    if (insn->opcode == OP_UNKNOWN || is_skipped(insn, frame, thread.lane))
        return;
    const struct ptx_variable *parameter =
        insn->opcode == OP_LD ? ptx_operand_variable(&insn->operands[1]) : NULL;
    if (parameter && parameter->is_signature)
        here = frame->depth ? followed.call : (struct find){FOUND_ARGUMENT};
    else if (only_moves_variable(program, insn))
        here = followed.writes[insn->operands[1].reg];
    for (unsigned i = 0; i < insn->operand_count; i++) {
        struct ptx_operand_list list = ptx_items(&insn->operands[i]);
        EACH(operand, &list)
            if (ptx_operand_role(insn, i) == 'd' && operand->kind == OPERAND_REGISTER)
                followed.writes[operand->reg] = here;
    }
}

struct find registers_origin(void) {
    return followed.program && followed.wanted < followed.program->function->registers.count
               ? followed.writes[followed.wanted]
               : (struct find){0};
}
