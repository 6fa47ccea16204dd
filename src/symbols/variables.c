// The variables that ranges of memory lie in.
#include "symbols/binary.h"

#include <dwarf.h>

enum { MAX_NESTING = 100, FRAME_POINTER_DEPTH = 16 };

struct search {
    uint64_t code;
    int64_t start; // from the frame's base
    struct binary_symbol largest;
};

static const Dwarf_Op *sole_operation(Dwarf_Die *entry, unsigned name, uint64_t code) {
    Dwarf_Attribute attribute;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    return dwarf_attr(entry, name, &attribute) &&
                   dwarf_getlocation_addr(&attribute, code, &operations, &count, 1) == 1 &&
                   count == 1
               ? operations
               : NULL;
}

// Variables that are not live at once may share their place, so the one that reaches furthest
// counts.
static void consider(struct search *search, Dwarf_Die *variable) {
    const Dwarf_Op *place = sole_operation(variable, DW_AT_location, search->code);
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    Dwarf_Word size = 0;
    if (!place || place->atom != DW_OP_fbreg ||
        !dwarf_formref_die(dwarf_attr_integrate(variable, DW_AT_type, &attribute), &type) ||
        dwarf_aggregate_size(&type, &size) || (uint64_t)search->start - place->number >= size)
        return;
    const struct binary_symbol *known = &search->largest;
    if (!known->size || (int64_t)(place->number + size) > (int64_t)(known->address + known->size))
        search->largest = (struct binary_symbol){dwarf_diename(variable), place->number, size};
}

static void search_scope(struct search *search, Dwarf_Die *scope, unsigned depth) {
    Dwarf_Die entry;
    for (int more = dwarf_child(scope, &entry); more == 0 && depth < MAX_NESTING;
         more = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            consider(search, &entry);
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                 dwarf_haspc(&entry, search->code) > 0)
            search_scope(search, &entry, depth + 1);
    }
}

static struct binary_symbol local_at(struct binary *binary, uint64_t code, int64_t start) {
    Dwarf_Die *function = binary_function_entry(binary, code);
    const Dwarf_Op *base = function ? sole_operation(function, DW_AT_frame_base, code) : NULL;
    if (!base || (base->atom != DW_OP_call_frame_cfa && base->atom != DW_OP_reg6))
        return (struct binary_symbol){0};
    int64_t depth = base->atom == DW_OP_reg6 ? FRAME_POINTER_DEPTH : 0;
    struct search search = {code, start + depth};
    search_scope(&search, function, 0);
    search.largest.address -= (uint64_t)depth;
    return search.largest;
}

static struct binary_symbol static_at(struct binary *binary, uint64_t address) {
    GElf_Off offset = 0;
    GElf_Sym symbol = {0};
    const char *name =
        dwfl_module_addrinfo(binary->module, address, &offset, &symbol, NULL, NULL, NULL);
    return name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && offset < symbol.st_size
               ? (struct binary_symbol){name, address - offset, symbol.st_size}
               : (struct binary_symbol){0};
}

bool binary_find_overrun(struct binary *binary, uint64_t code, int64_t start, uint64_t size,
                         struct binary_symbol *found) {
    *found = code ? local_at(binary, code, start) : static_at(binary, (uint64_t)start);
    return found->name && size > found->address + found->size - (uint64_t)start;
}

static bool find_definition(Dwarf_Die *scope, uint64_t address, unsigned depth,
                            struct symbol_frame *found) {
    Dwarf_Die entry;
    for (int more = dwarf_child(scope, &entry); more == 0 && depth < MAX_NESTING;
         more = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry), line = 0;
        const Dwarf_Op *place =
            tag == DW_TAG_variable ? sole_operation(&entry, DW_AT_location, 0) : NULL;
        if (place && place->atom == DW_OP_addr && place->number == address &&
            !dwarf_decl_line(&entry, &line)) {
            found->file = dwarf_decl_file(&entry);
            found->line = (uint32_t)line;
            return true;
        }
        if ((tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) &&
            find_definition(&entry, address, depth + 1, found))
            return true;
    }
    return false;
}

struct symbol_frame binary_variable_at(struct binary *binary, uint64_t address) {
    struct binary_symbol symbol = static_at(binary, address);
    struct symbol_frame found = {symbol.address == address ? symbol.name : NULL};
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = NULL;
         found.function && (unit = dwfl_module_nextcu(binary->module, unit, &bias));)
        if (find_definition(unit, address - bias, 0, &found))
            break;
    return found;
}
