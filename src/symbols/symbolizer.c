#include "symbols/symbolizer.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

struct module {
    Dwfl *dwfl;
    Dwfl_Module *module; // NULL if the file cannot be read
};

static Dwfl_Module *open_module(struct symbolizer *symbolizer, const char *path) {
    static const Dwfl_Callbacks CALLBACKS = {
        .find_elf = dwfl_build_id_find_elf,
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .section_address = dwfl_offline_section_address,
    };
    struct module **known = (struct module **)map_place_string(&symbolizer->modules, path);
    if (!*known) {
        struct module *opened = *known = ARENA_NEW(&symbolizer->modules.keys, struct module);
        opened->dwfl = dwfl_begin(&CALLBACKS);
        opened->module = dwfl_report_elf(opened->dwfl, path, path, -1, 0, true);
        dwfl_report_end(opened->dwfl, NULL, NULL);
    }
    return (*known)->module;
}

// The nearest symbol is not good enough: in a stripped file it is some unrelated export.
static const char *containing_symbol(Dwfl_Module *module, uint64_t address) {
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    return name && offset < symbol.st_size ? name : NULL;
}

// Not every compiler writes the address index, and libdw answers with a neighbour inside its gaps.
static Dwarf_Die *containing_unit(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias) {
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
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

static const char *full_path(struct symbolizer *symbolizer, Dwarf_Die *unit, const char *file) {
    const char *directory = string_of(unit, DW_AT_comp_dir);
    return !file || file[0] == '/' || !directory
               ? file
               : arena_printf(&symbolizer->modules.keys, "%s/%s", directory, file);
}

static struct symbol_frame line_at(struct symbolizer *symbolizer, Dwarf_Die *unit,
                                   uint64_t address) {
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0, column = 0;
    if (!row || dwarf_lineno(row, &line) || !line)
        return (struct symbol_frame){0};
    dwarf_linecol(row, &column);
    return (struct symbol_frame){NULL, full_path(symbolizer, unit, dwarf_linesrc(row, NULL, NULL)),
                                 (uint32_t)line, (uint32_t)column};
}

static struct symbol_frame call_site_of(struct symbolizer *symbolizer, Dwarf_Die *unit,
                                        Dwarf_Die *call) {
    Dwarf_Files *files = NULL;
    const char *file = dwarf_getsrcfiles(unit, &files, NULL)
                           ? NULL
                           : dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL);
    return (struct symbol_frame){NULL, full_path(symbolizer, unit, file),
                                 number_of(call, DW_AT_call_line),
                                 number_of(call, DW_AT_call_column)};
}

typedef VEC(Dwarf_Die) entry_list;

// Collects the functions that hold the address, outermost first. The code of a lambda or of a
// local class is described inside a function that does not hold it, so every branch is searched.
static bool find_functions(Dwarf_Die *parent, uint64_t address, entry_list *found) {
    Dwarf_Die entry;
    for (int more = dwarf_child(parent, &entry); more == 0;
         more = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        bool holds = (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
                     dwarf_haspc(&entry, address) > 0;
        if (holds)
            vec_push(found, entry);
        if (find_functions(&entry, address, found) || holds)
            return true;
    }
    return false;
}

void symbolize(struct symbolizer *symbolizer, const char *path, uint64_t address,
               symbol_frames *frames) {
    Dwfl_Module *module = open_module(symbolizer, path);
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = module ? containing_unit(module, address, &bias) : NULL;
    struct symbol_frame frame = {0};
    entry_list functions = {0};
    if (unit) {
        frame = line_at(symbolizer, unit, address - bias);
        find_functions(unit, address - bias, &functions);
    }
    for (; functions.count > 1; functions.count--) {
        Dwarf_Die *call = vec_last(&functions);
        frame.function = string_of(call, DW_AT_linkage_name) ?: string_of(call, DW_AT_name);
        vec_push(frames, frame);
        frame = call_site_of(symbolizer, unit, call);
    }
    frame.function = module ? containing_symbol(module, address) : NULL;
    if (!frame.function && functions.count)
        frame.function = string_of(functions.items, DW_AT_linkage_name)
                             ?: string_of(functions.items, DW_AT_name);
    vec_push(frames, frame);
    vec_deinit(&functions);
}

uint64_t symbolizer_lowest_address(struct symbolizer *symbolizer, const char *path) {
    Dwarf_Addr start = 0;
    dwfl_module_info(open_module(symbolizer, path), NULL, &start, NULL, NULL, NULL, NULL, NULL);
    return start;
}

void symbolizer_deinit(struct symbolizer *symbolizer) {
    for (size_t i = 0; i < symbolizer->modules.capacity; i++)
        if (symbolizer->modules.entries[i].value)
            dwfl_end(((struct module *)symbolizer->modules.entries[i].value)->dwfl);
    map_deinit(&symbolizer->modules);
}
