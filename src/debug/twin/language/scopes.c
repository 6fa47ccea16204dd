// Namespaces, and the names of what is in them.
#include "debug/twin/language/language.h"
#include "debug/twin/language/spelling.h"

// Returns the innermost of the namespaces that a qualified name begins with. A mangled name does
// not tell them from classes, and a namespace must not hide a class.
static struct dwarf_entry *open_namespaces(struct tree *tree, struct words scopes, size_t count) {
    struct dwarf_entry *parent = tree->root;
    for (size_t i = 0;
         i < count && !strpbrk(scopes.items[i], "<({") && !tree_has_class(tree, scopes.items[i]);
         i++)
        parent = tree_add(tree, parent, DW_TAG_namespace, scopes.items[i]);
    return parent;
}

// gdb finds an entry that has a qualified name, if it also knows the scopes.
static void qualify(struct tree *tree, struct dwarf_entry *entry) {
    const char *name = demangled(tree->arena, name_of(entry), 0);
    if (!name || strpbrk(name, " ("))
        return;
    struct words scopes = split_outside_brackets(tree->arena, name, "::");
    open_namespaces(tree, scopes, scopes.count - 1);
    tree_set_name(tree, entry, name);
    tree_remove_attribute(entry, DW_AT_MIPS_linkage_name);
}

static void restore_enumeration(struct tree *tree, struct dwarf_entry *type) {
    qualify(tree, type);
    const char *scope = arena_printf(tree->arena, "%s::", name_of(type));
    EACH_CHILD(enumerator, type) {
        const char *name = demangled(tree->arena, name_of(enumerator), 0);
        if (name && starts_with(name, scope)) {
            tree_set_flag(tree, type, DW_AT_enum_class);
            name += strlen(scope);
        }
        if (name)
            tree_set_name(tree, enumerator, name);
    }
}

// nvcc puts a static function in a namespace of its own making, in which no user could name it.
static void drop_file_scope(struct dwarf_entry *function) {
    const struct ptx_symbol *start = dwarf_find(function, DW_AT_low_pc)->symbol;
    if (strstr(dwarf_string(function, DW_AT_MIPS_linkage_name), "_INTERNAL_") &&
        !class_of_method(function) && start && start->function && !start->function->is_kernel)
        tree_remove_attribute(function, DW_AT_MIPS_linkage_name);
}

// So that the names around it need no qualifying while it runs. Returns whether it has moved.
static bool move_into_namespace(struct tree *tree, struct dwarf_entry *function) {
    const char *name = demangled(tree->arena, dwarf_string(function, DW_AT_MIPS_linkage_name), 0);
    if (!name || !dwarf_find(function, DW_AT_low_pc))
        return false;
    struct words scopes = split_outside_brackets(tree->arena, name, "::");
    drop_file_scope(function);
    size_t own = class_of_method(function) ? 2 : 1;
    struct dwarf_entry *parent =
        open_namespaces(tree, scopes, scopes.count - MIN(own, scopes.count));
    if (parent != tree->root)
        (function->parent = parent)->first_child = function;
    return parent != tree->root;
}

void restore_scopes(struct tree *tree) {
    struct dwarf_entry *entry = tree->root->first_child;
    tree->root->first_child = NULL;
    struct dwarf_entry *kept = NULL, **link = &kept;
    for (struct dwarf_entry *next; entry; entry = next) {
        next = entry->next_sibling;
        entry->next_sibling = NULL;
        if (entry->tag == DW_TAG_variable)
            qualify(tree, entry);
        else if (entry->tag == DW_TAG_enumeration_type)
            restore_enumeration(tree, entry);
        if (entry->tag != DW_TAG_subprogram || !move_into_namespace(tree, entry)) {
            *link = entry;
            link = &entry->next_sibling;
        }
    }
    *link = tree->root->first_child;
    tree->root->first_child = kept;
}
