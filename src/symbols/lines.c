// Lines and inlined calls, from DWARF. A unit's functions are indexed when an address first falls
// in it.
#include "symbols/binary.h"

#include <dwarf.h>
#include <errno.h>

enum { MAX_NESTING = 1000 };

struct unit {
    Dwarf_Die entry; // that has the lines; with -gsplit-dwarf, the functions are under another
    Dwarf_Addr bias;
    bool is_open;
    intervals scopes;
    struct map full_paths;
};

// A function, or one inlined call of it.
struct scope {
    Dwarf_Die entry;
    struct scope *caller; // if inlined
    bool is_described;
    const char *name;
    struct symbol_frame call_site;
};

static void add_ranges(intervals *all, Dwarf_Die *entry, Dwarf_Addr bias, void *value) {
    Dwarf_Addr base = 0, low = 0, high = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &low, &high)) > 0;)
        if (low)
            intervals_add(all, low + bias, high + bias, value);
}

// Its own handler exits with 1, which would pass for findings.
__attribute__((noreturn)) static void fail_in_libdw(void) {
    alloc_fail(PAGE_BYTES);
}

// Not every compiler writes the address index, so the units' own ranges are used.
static void index_units(struct binary *binary) {
    Dwarf_Addr bias = 0;
    errno = 0;
    Dwarf *dwarf = dwfl_module_getdwarf(binary->module, &bias);
    alloc_check_errno();
    if (dwarf)
        dwarf_new_oom_handler(dwarf, fail_in_libdw);
    for (Dwarf_Die *entry = NULL; (entry = dwfl_module_nextcu(binary->module, entry, &bias));) {
        struct unit unit = {*entry, bias};
        add_ranges(&binary->units, entry, bias, arena_copy(&binary->arena, &unit, sizeof unit));
    }
    alloc_check_errno();
    intervals_seal(&binary->units);
    binary->has_units = true;
}

// The code of a lambda or of a local class is described inside a function that does not hold it,
// so every branch is searched.
static void index_scopes(struct binary *binary, struct unit *unit, Dwarf_Die *parent,
                         struct scope *outer, unsigned depth) {
    Dwarf_Die entry;
    for (int more = dwarf_child(parent, &entry); more == 0 && depth < MAX_NESTING;
         more = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        struct scope *scope = outer;
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            (dwarf_hasattr(&entry, DW_AT_low_pc) || dwarf_hasattr(&entry, DW_AT_ranges))) {
            scope = ARENA_NEW(&binary->arena, struct scope);
            *scope = (struct scope){entry, tag == DW_TAG_subprogram ? NULL : outer};
            add_ranges(&unit->scopes, &entry, unit->bias, scope);
        }
        index_scopes(binary, unit, &entry, scope, depth + 1);
    }
}

static struct unit *unit_at(struct binary *binary, uint64_t address) {
    if (!binary->has_units)
        index_units(binary);
    struct unit *unit = intervals_find(&binary->units, address);
    if (!unit || unit->is_open)
        return unit;
    Dwarf_Die split = {0};
    uint8_t type = 0;
    dwarf_cu_info(unit->entry.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    index_scopes(binary, unit, type == DW_UT_skeleton && split.addr ? &split : &unit->entry, NULL,
                 0);
    intervals_seal(&unit->scopes);
    unit->is_open = true;
    vec_push(&binary->opened_units, unit);
    return unit;
}

static const char *string_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
    return (uint32_t)number;
}

static const char *full_path(struct binary *binary, struct unit *unit, const char *file) {
    if (!file || file[0] == '/')
        return file;
    const char **known = (const char **)map_place(&unit->full_paths, &file, sizeof file);
    if (!*known) {
        const char *directory = string_of(&unit->entry, DW_AT_comp_dir);
        *known = directory ? arena_printf(&binary->arena, "%s/%s", directory, file) : file;
    }
    return *known;
}

static struct symbol_frame line_at(struct binary *binary, struct unit *unit, uint64_t address) {
    Dwarf_Line *row = dwarf_getsrc_die(&unit->entry, address - unit->bias);
    int line = 0, column = 0;
    if (!row || dwarf_lineno(row, &line) || !line)
        return (struct symbol_frame){0};
    dwarf_linecol(row, &column);
    return (struct symbol_frame){NULL, full_path(binary, unit, dwarf_linesrc(row, NULL, NULL)),
                                 (uint32_t)line, (uint32_t)column};
}

static void describe(struct binary *binary, struct unit *unit, struct scope *scope) {
    Dwarf_Die *entry = &scope->entry;
    Dwarf_Files *files = NULL;
    scope->is_described = true;
    scope->name = string_of(entry, DW_AT_linkage_name) ?: string_of(entry, DW_AT_MIPS_linkage_name) ?: string_of(entry, DW_AT_name);
    if (!scope->caller || dwarf_getsrcfiles(&unit->entry, &files, NULL))
        return;
    const char *file = dwarf_filesrc(files, number_of(entry, DW_AT_call_file), NULL, NULL);
    scope->call_site = (struct symbol_frame){NULL, full_path(binary, unit, file),
                                             number_of(entry, DW_AT_call_line),
                                             number_of(entry, DW_AT_call_column)};
}

void binary_symbolize(struct binary *binary, uint64_t address, symbol_frames *frames) {
    struct unit *unit = unit_at(binary, address);
    struct symbol_frame frame = unit ? line_at(binary, unit, address) : (struct symbol_frame){0};
    for (struct scope *scope = unit ? intervals_find(&unit->scopes, address) : NULL; scope;
         scope = scope->caller) {
        if (!scope->is_described)
            describe(binary, unit, scope);
        frame.function = scope->name;
        if (!scope->caller)
            break;
        vec_push(frames, frame);
        frame = scope->call_site;
    }
    const struct binary_symbol *symbol = binary_function_at(binary, address);
    frame.function = symbol ? symbol->name : frame.function;
    vec_push(frames, frame);
}

Dwarf_Die *binary_function_entry(struct binary *binary, uint64_t address) {
    struct unit *unit = unit_at(binary, address);
    struct scope *scope = unit && !unit->bias ? intervals_find(&unit->scopes, address) : NULL;
    while (scope && scope->caller)
        scope = scope->caller;
    return scope ? &scope->entry : NULL;
}

void binary_close_units(struct binary *binary) {
    EACH(unit, &binary->opened_units) {
        vec_deinit(&(*unit)->scopes);
        map_deinit(&(*unit)->full_paths);
    }
    vec_deinit(&binary->opened_units);
    vec_deinit(&binary->units);
}
