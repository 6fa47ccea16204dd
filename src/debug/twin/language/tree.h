// tree.h: edits a unit's DWARF in memory, before it is copied into a twin.
#pragma once

#include "ptx/dwarf.h"

#include <dwarf.h>

struct tree {
    struct arena *arena;
    const struct ptx_module *unit;
    struct dwarf_entry *root;
    struct map types; // by name without spaces
    struct map sources;
};

#define EACH_CHILD(child, entry) \
    for (struct dwarf_entry *child = (entry)->first_child; child; child = child->next_sibling)

// A unit without DWARF has no root, and is given an empty one.
void tree_init(struct tree *tree, struct arena *arena, const struct ptx_module *unit,
               const struct dwarf_entry *root);
void tree_deinit(struct tree *tree);

// A new entry goes last among its parent's children, but first in the root. It needs no name.
struct dwarf_entry *tree_add(struct tree *tree, struct dwarf_entry *parent, uint32_t tag,
                             const char *name);
void tree_set(struct tree *tree, struct dwarf_entry *entry, struct dwarf_attribute attribute);
void tree_set_name(struct tree *tree, struct dwarf_entry *entry, const char *name);
void tree_set_number(struct tree *tree, struct dwarf_entry *entry, uint32_t name, int64_t number);
void tree_set_flag(struct tree *tree, struct dwarf_entry *entry, uint32_t name);
void tree_set_type(struct tree *tree, struct dwarf_entry *entry, const struct dwarf_entry *type);
void tree_remove_attribute(struct dwarf_entry *entry, uint32_t name);

// The type that nvcc described under this name; NULL if there is none, or several.
struct dwarf_entry *tree_find_type(const struct tree *tree, const char *name);
bool tree_has_class(const struct tree *tree, const char *name);
// The type that C++ spells so. One that is not known is only declared, and gdb looks for it in the
// host's code. Gives NULL for a spelling that it cannot read.
const struct dwarf_entry *tree_type(struct tree *tree, const char *spelling);
const struct dwarf_entry *tree_base_type(struct tree *tree, const char *name, uint8_t encoding,
                                         uint8_t size);

static inline const char *name_of(const struct dwarf_entry *entry) {
    return dwarf_string(entry, DW_AT_name) ?: "";
}

static inline const struct dwarf_entry *type_of(const struct dwarf_entry *entry) {
    const struct dwarf_attribute *type = dwarf_find(entry, DW_AT_type);
    return type ? type->entry : NULL;
}
