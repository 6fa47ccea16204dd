// dwarf.h: the DWARF that nvcc -G writes into PTX, as a tree. libdw cannot read it, because its
// addresses are PTX names rather than numbers. The tree lives as long as its arena and the module.
#pragma once

#include "base/cursor.h"
#include "ptx/module.h"

struct dwarf_attribute {
    uint32_t name, form;
    uint64_t number;                 // a constant, an offset, or the length of a block
    const uint8_t *bytes;            // of a string or block
    const struct ptx_symbol *symbol; // the first one that an address or block mentions
    const struct dwarf_entry *entry; // what a reference leads to
};

struct dwarf_entry {
    uint32_t tag;
    uint64_t offset;
    struct {
        struct dwarf_attribute *items;
        size_t count;
    } attributes;
    struct dwarf_entry *parent, *first_child, *next_sibling;
};

// Returns the first compilation unit, or NULL if there is no DWARF or it is damaged.
const struct dwarf_entry *dwarf_read(const struct ptx_module *module, struct arena *arena);

// These look through DW_AT_abstract_origin and DW_AT_specification, and accept a NULL entry.
const struct dwarf_attribute *dwarf_find(const struct dwarf_entry *entry, uint32_t name);
const char *dwarf_string(const struct dwarf_entry *entry, uint32_t name);
uint64_t dwarf_number(const struct dwarf_entry *entry, uint32_t name); // 0 if absent
uint64_t dwarf_size_of(const struct dwarf_entry *variable);            // 0 if unknown

// Where a variable is, over a range of instructions or, if there are no labels, everywhere.
struct dwarf_location {
    const struct ptx_symbol *begin, *end;
    struct cursor expression;
    const struct ptx_symbol *symbol; // the first that the expression mentions
};
typedef VEC(struct dwarf_location) dwarf_location_list;

// Appends what a DW_AT_location says, whether that is one expression or a list of them.
void dwarf_locations(const struct ptx_module *unit, const struct dwarf_attribute *attribute,
                     dwarf_location_list *list);

// The entry's type without typedefs and qualifiers; NULL if it has none.
const struct dwarf_entry *dwarf_plain_type(const struct dwarf_entry *entry);
bool dwarf_is_aggregate(const struct dwarf_entry *type); // accepts NULL

// The next entry in document order below `root`, or NULL.
const struct dwarf_entry *dwarf_next(const struct dwarf_entry *entry,
                                     const struct dwarf_entry *root);
