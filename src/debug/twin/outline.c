#include "debug/twin/outline.h"

#include "ptx/analysis/cfg.h"

#include <fnmatch.h>

// Marks the instructions that control can reach other than from the one before.
static bool *find_branch_targets(const struct ptx_function *function) {
    bool *is_target = NEW_ARRAY(bool, function->insns.count + 1);
    EACH(insn, &function->insns) {
        if (!cfg_is_valid_branch(function, insn))
            continue;
        if (insn->opcode == OP_BRA)
            is_target[insn->operands[0].symbol->position] = true;
        else
            EACH(target, &insn->operands[1].symbol->targets)
                is_target[(*target)->position] = true;
    }
    return is_target;
}

static size_t find_prologue_end(const struct ptx_function *function, const bool *is_target) {
    const struct ptx_insn *insns = function->insns.items;
    const struct ptx_location *heading = insns[0].location;
    size_t end = 0;
    while (heading && !heading->column && end + 1 < function->insns.count && !is_target[end] &&
           insns[end].location == heading && insns[end].opcode != OP_CALL &&
           insns[end].opcode != OP_BRA)
        end++;
    return end;
}

// The compiler gives a constant the line of its first use, which would make stepping hop back.
static bool only_loads_constants(const struct ptx_function *function, size_t index) {
    const struct ptx_insn *insn = &function->insns.items[index], *first = insn;
    for (;
         insn < function->insns.items + function->insns.count && insn->location == first->location;
         insn++)
        if (insn->opcode != OP_MOV || insn->operands[1].kind < OPERAND_INTEGER ||
            insn->operands[1].kind > OPERAND_F64)
            return false;
    return true;
}

static struct stub line_of(const struct ptx_function *function, size_t index, struct stub before,
                           bool has_label) {
    const struct ptx_location *location = function->insns.items[index].location;
    if (!location || !location->line)
        return before;
    bool hops_back = !has_label && location->file == before.file && location->line < before.line;
    return hops_back && only_loads_constants(function, index)
               ? before
               : (struct stub){location->file, location->line};
}

static void add_stub(struct outline *outline, struct stub stub) {
    vec_push(&outline->arrivals, (uint32_t)outline->stubs.count);
    vec_push(&outline->stubs, stub);
}

// The prologue has no stub of its own, so that gdb finds the parameters in place wherever it stops.
static void outline_in_order(struct outline *outline, const bool *has_label,
                             const bool *is_target) {
    const struct ptx_function *function = outline->function;
    size_t body = outline->prologue_end = find_prologue_end(function, is_target);
    // Unless the body starts with a loop, where a breakpoint on the function would stop each time.
    if (body && is_target[body]) {
        add_stub(outline, outline->heading);
        outline->starts_statement[body - 1] = true;
    }
    struct stub current = outline->heading;
    for (size_t i = body; i < function->insns.count; i++) {
        struct stub next = line_of(function, i, current, has_label[i]);
        outline->first_arrival[i] = (uint32_t)outline->arrivals.count;
        outline->starts_statement[i] =
            i == body || is_target[i] || next.file != current.file || next.line != current.line;
        if (outline->starts_statement[i] || has_label[i])
            add_stub(outline, next);
        outline->stub_of[i] = (uint32_t)outline->stubs.count - 1;
        current = next;
    }
}

static struct stub find_heading(const struct ptx_function *function) {
    EACH(insn, &function->insns) {
        const struct ptx_location *location = insn->location;
        while (location && location->caller)
            location = location->caller;
        if (location && location->line)
            return (struct stub){location->file, location->line};
    }
    return (struct stub){0};
}

bool wraps_intrinsics(const struct ptx_module *unit, uint32_t file) {
    static const char *const NAMES[] = {"device_*functions.h*", "sm_*_functions.hpp",
                                        "sm_*_intrinsics.hpp", "math_functions.h*"};
    const char *path = ptx_file_path(unit, file);
    for (size_t i = 0; path && i < COUNT_OF(NAMES); i++)
        if (!fnmatch(NAMES[i], path_basename(path), 0))
            return true;
    return false;
}

void outline_init(struct outline *outline, const struct source_map *source,
                  const struct ptx_function *function, const bool *has_label) {
    size_t count = function->insns.count;
    *outline = (struct outline){function,
                                source->subprograms[function->index],
                                .heading = find_heading(function),
                                .stub_of = NEW_ARRAY(uint32_t, count + 1),
                                .first_arrival = NEW_ARRAY(uint32_t, count + 1),
                                .starts_statement = NEW_ARRAY(bool, count + 1)};
    outline->is_intrinsic = outline->heading.line
                                ? wraps_intrinsics(function->unit, outline->heading.file)
                                : function->unit->files.count;
    bool *is_target = find_branch_targets(function);
    if (count && outline->subprogram)
        outline_in_order(outline, has_label, is_target);
    else if (count)
        outline_by_line(outline, is_target);
    outline->stub_of[count] = (uint32_t)outline->stubs.count;
    outline->first_arrival[count] = (uint32_t)outline->arrivals.count;
    free(is_target);
}

void outline_deinit(struct outline *outline) {
    vec_deinit(&outline->stubs);
    vec_deinit(&outline->calls);
    vec_deinit(&outline->arrivals);
    free(outline->stub_of);
    free(outline->first_arrival);
    free(outline->starts_statement);
}
