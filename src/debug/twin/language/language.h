// language.h: puts back the C++ that nvcc's DWARF leaves out. nvcc describes a program as it is
// once lowered to C: bases are members, classes have no methods, and scopes are mangled into names.
#pragma once

#include "debug/twin/language/tree.h"

// Call in this order.
void restore_classes(struct tree *tree);
void restore_template_parameters(struct tree *tree);
void restore_scopes(struct tree *tree);

// Whether it is a structure to nvcc, and a float to gdb.
bool is_small_float(const struct dwarf_entry *type);

static inline bool is_shown_as_aggregate(const struct dwarf_entry *type) {
    return dwarf_is_aggregate(type) && !is_small_float(type);
}

// What its `this` points at; NULL if it has none.
const struct dwarf_entry *class_of_method(const struct dwarf_entry *function);

// For code without DWARF, from what its PTX says.
void describe_variables(struct tree *tree);
void describe_parameters(struct tree *tree, struct dwarf_entry *parent,
                         const struct ptx_function *kernel);
