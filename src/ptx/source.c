#include "ptx/source.h"

#include <dwarf.h>

static const struct ptx_symbol *symbol_in(const struct dwarf_entry *entry, uint32_t name) {
    EACH(attribute, &entry->attributes)
        if (attribute->name == name && attribute->symbol)
            return attribute->symbol;
    return NULL;
}

static const struct ptx_symbol *code_label(const struct dwarf_entry *entry, uint32_t name) {
    const struct ptx_symbol *symbol = symbol_in(entry, name);
    return symbol && symbol->function ? symbol : NULL;
}

static void add_unit(struct source_map *map, const struct ptx_module *unit) {
    const struct dwarf_entry *dwarf = dwarf_read(unit, &map->arena);
    map->dwarf = map->dwarf ?: dwarf;
    for (const struct dwarf_entry *entry = dwarf; entry; entry = dwarf_next(entry, NULL)) {
        if (entry->tag != DW_TAG_subprogram)
            continue;
        const struct ptx_symbol *start = symbol_in(entry, DW_AT_low_pc);
        if (start && start->function)
            map->subprograms[start->function->index] = entry;
        else if (start)
            vec_push(&map->late_subprograms, (struct late_subprogram){start, entry});
    }
}

void source_map_init(struct source_map *map, const struct ptx_module *module) {
    *map = (struct source_map){.module = module};
    map->subprograms =
        ARENA_ARRAY(&map->arena, const struct dwarf_entry *, module->functions.count);
    EACH(unit, &module->units)
        add_unit(map, *unit);
}

void source_map_deinit(struct source_map *map) {
    vec_deinit(&map->late_subprograms);
    arena_deinit(&map->arena);
}

static const struct dwarf_entry *subprogram_of(const struct source_map *map,
                                               const struct ptx_function *function) {
    EACH(late, &map->late_subprograms)
        if (late->start->function == function)
            return late->entry;
    return map->subprograms[function->index];
}

static struct source_frame frame_at(const struct ptx_module *unit, const char *function,
                                    const struct ptx_location *location) {
    struct source_frame frame = {.function = function};
    if (location && location->line && (frame.file = ptx_file_path(unit, location->file))) {
        frame.line = location->line;
        frame.column = location->column;
    }
    return frame;
}

const char *source_inlined_name(const struct ptx_module *unit,
                                const struct ptx_location *location) {
    const struct ptx_data *strings = map_get_string(&unit->sections, ".debug_str");
    if (!strings)
        return NULL;
    struct cursor cursor = cursor_over(strings->bytes.items, strings->bytes.count);
    cursor_seek(&cursor, location->function_name->position + (uint64_t)location->name_offset);
    const char *name = cursor_string(&cursor);
    return *name ? name : NULL;
}

// The innermost inlined call that covers an instruction. Blocks of code that the compiler moved
// apart can leave a scope's range short of its children's, so the search ignores nesting.
static const struct dwarf_entry *innermost_call(const struct dwarf_entry *subprogram,
                                                size_t index) {
    const struct dwarf_entry *found = NULL;
    for (const struct dwarf_entry *entry = subprogram; entry;
         entry = dwarf_next(entry, subprogram)) {
        if (entry->tag != DW_TAG_inlined_subroutine)
            continue;
        const struct ptx_symbol *low = code_label(entry, DW_AT_low_pc);
        const struct ptx_symbol *high = code_label(entry, DW_AT_high_pc);
        if (low && high && low->position <= index && index < high->position)
            found = entry;
    }
    return found;
}

// Line 0 marks code that the compiler made up; the nearest real line before it says the most.
static const struct ptx_insn *with_line(const struct ptx_function *function,
                                        const struct ptx_insn *insn) {
    while (insn > function->insns.items && insn->location && !insn->location->line)
        insn--;
    return insn;
}

void source_frames(const struct source_map *map, const struct ptx_function *function,
                   const struct ptx_insn *insn, source_stack *stack) {
    insn = insn ? with_line(function, insn) : NULL;
    const struct ptx_location *location = insn ? insn->location : NULL;
    for (; location && location->caller; location = location->caller)
        vec_push(stack,
                 frame_at(function->unit, source_inlined_name(function->unit, location), location));

    // With -G the inlined calls are in the DWARF instead.
    const struct dwarf_entry *subprogram = subprogram_of(map, function), *call = NULL;
    if (location && location == insn->location)
        call = innermost_call(subprogram, (size_t)(insn - function->insns.items));
    struct ptx_location caller = {0};
    for (; call && call != subprogram; call = call->parent) {
        if (call->tag != DW_TAG_inlined_subroutine)
            continue;
        const char *name = dwarf_string(call, DW_AT_MIPS_linkage_name);
        vec_push(stack,
                 frame_at(function->unit, name ? name : dwarf_string(call, DW_AT_name), location));
        caller.file = (uint32_t)dwarf_number(call, DW_AT_call_file);
        caller.line = (uint32_t)dwarf_number(call, DW_AT_call_line);
        caller.column = (uint32_t)dwarf_number(call, DW_AT_call_column);
        location = &caller;
    }
    vec_push(stack, frame_at(function->unit, function->name, location));
}

void source_locals(const struct source_map *map, const struct ptx_function *function,
                   source_local_list *locals) {
    const struct dwarf_entry *subprogram = subprogram_of(map, function);
    for (const struct dwarf_entry *entry = subprogram; entry;
         entry = dwarf_next(entry, subprogram)) {
        const struct dwarf_attribute *where = dwarf_find(entry, DW_AT_location);
        const struct ptx_variable *storage =
            where && where->symbol ? where->symbol->variable : NULL;
        if (!storage || storage->space != SPACE_LOCAL || !where->bytes)
            continue;
        // The only form in use: DW_OP_addr STORAGE, DW_OP_plus_uconst OFFSET.
        struct cursor expression = cursor_over(where->bytes, where->number);
        if (cursor_uint(&expression, 1) != DW_OP_addr ||
            cursor_uint_at(&expression, 9, 1) != DW_OP_plus_uconst)
            continue;
        struct source_local local = {dwarf_string(entry, DW_AT_name), storage,
                                     cursor_uleb(&expression), dwarf_size_of(entry)};
        if (!cursor_left(&expression))
            vec_push(locals, local);
    }
}

static bool is_same_call(const struct ptx_location *a, const struct ptx_location *b) {
    return a == b || (a && b && a->file == b->file && a->line == b->line && a->column == b->column);
}

bool source_is_wrapped(const struct ptx_function *function, const struct ptx_insn *insn) {
    enum { MOST_LINES = 5 };
    if (!insn)
        return false;
    const struct ptx_op_info *row = &ptx_ops[insn->row];
    if ((row->unit != UNIT_ASYNC && row->unit != UNIT_BULK &&
         !(row->unit == UNIT_MATRIX && row->architecture >= 90)) ||
        !insn->location || (function->is_kernel && !insn->location->caller))
        return false;
    uint32_t lines[MOST_LINES], count = 0;
    EACH(other, &function->insns) {
        const struct ptx_location *at = other->location;
        while (at && !is_same_call(at->caller, insn->location->caller))
            at = at->caller;
        uint32_t known = 0;
        while (at && known < count && lines[known] != at->line)
            known++;
        if (at && at->line && known == MOST_LINES)
            return false;
        if (at && at->line && known == count)
            lines[count++] = at->line;
    }
    return true;
}
