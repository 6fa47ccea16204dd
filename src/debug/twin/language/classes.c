// Bases, methods, and the classes that are numbers.
#include "debug/twin/language/language.h"
#include "debug/twin/language/spelling.h"

#include <libiberty/demangle.h>

// How nvcc names a base, a virtual base, and a class as a base: without its tail's padding.
#define BASE "__b_"
#define VIRTUAL_BASE "__v_"
#define SUBOBJECT "__SO__"

// The name by which gdb knows its format.
static const char *format_of(const struct dwarf_entry *type) {
    if (!dwarf_is_aggregate(type) || dwarf_number(type, DW_AT_byte_size) != 2)
        return NULL;
    return !strcmp(name_of(type), "__half")          ? "_Float16"
           : !strcmp(name_of(type), "__nv_bfloat16") ? "__bf16"
                                                     : NULL;
}

bool is_small_float(const struct dwarf_entry *type) {
    return format_of(type);
}

static void make_float(struct tree *tree, struct dwarf_entry *type) {
    tree_set_type(tree, type, tree_base_type(tree, format_of(type), DW_ATE_float, 2));
    tree_remove_attribute(type, DW_AT_byte_size);
    type->tag = DW_TAG_typedef;
    type->first_child = NULL;
}

// A subobject has the members of its class, but for virtual bases. They come in the same order.
static bool is_subobject_of(const struct dwarf_entry *part, const struct dwarf_entry *whole) {
    const struct dwarf_entry *own = part->first_child, *other = whole->first_child;
    for (; own && other; own = own->next_sibling, other = other->next_sibling)
        if (strcmp(name_of(own), name_of(other)) != 0 || type_of(own) != type_of(other))
            return false;
    return !own && (!other || starts_with(name_of(other), VIRTUAL_BASE));
}

// If the class is never used by itself, the subobject has to stand for it.
static void find_whole_class(struct tree *tree, struct dwarf_entry *part, struct map *wholes) {
    const char *name = demangled(tree->arena, name_of(part) + strlen(SUBOBJECT), DMGL_TYPES);
    if (!name)
        return;
    struct words scopes = split_outside_brackets(tree->arena, name, "::");
    const char *own = scopes.items[scopes.count - 1];
    size_t length = strcspn(own, "<");
    EACH_CHILD(whole, tree->root) {
        if (dwarf_is_aggregate(whole) && !strncmp(name_of(whole), own, length) &&
            name_of(whole)[length] == own[length] && is_subobject_of(part, whole)) {
            *map_place(wholes, &part, sizeof(void *)) = whole;
            return;
        }
    }
    tree_set_name(tree, part, arena_printf(tree->arena, "%s (as a base)", own));
}

// Its offset is in the vtable, before the offset to the top and the type's information.
static void place_virtual_base(struct tree *tree, struct dwarf_entry *base) {
    const uint8_t code[] = {DW_OP_dup,   DW_OP_deref, DW_OP_const1u, 3 * sizeof(uint64_t),
                            DW_OP_minus, DW_OP_deref, DW_OP_plus};
    tree_set(tree, base,
             (struct dwarf_attribute){DW_AT_data_member_location, DW_FORM_block1, sizeof code,
                                      arena_copy(tree->arena, code, sizeof code)});
    tree_set_number(tree, base, DW_AT_virtuality, DW_VIRTUALITY_virtual);
}

static void restore_bases(struct tree *tree, struct dwarf_entry *type, const struct map *wholes) {
    size_t virtual_bases = 0;
    bool has_own_vtable = false;
    EACH_CHILD(member, type) {
        virtual_bases += starts_with(name_of(member), VIRTUAL_BASE);
        has_own_vtable |= !strcmp(name_of(member), "__vptr");
    }
    EACH_CHILD(member, type) {
        const struct dwarf_entry *base = type_of(member);
        bool is_virtual = starts_with(name_of(member), VIRTUAL_BASE);
        if (!(is_virtual || starts_with(name_of(member), BASE)) || !dwarf_is_aggregate(base))
            continue;
        tree_set_type(tree, member, map_get(wholes, &base, sizeof(void *)));
        // The order of several in a vtable is not known, so they stay members, under nvcc's names.
        if (is_virtual && (virtual_bases > 1 || !has_own_vtable))
            continue;
        if (is_virtual)
            place_virtual_base(tree, member);
        member->tag = DW_TAG_inheritance;
        tree_remove_attribute(member, DW_AT_name);
        tree_set_number(tree, member, DW_AT_accessibility, DW_ACCESS_public);
    }
}

const struct dwarf_entry *class_of_method(const struct dwarf_entry *function) {
    const struct dwarf_entry *first = function->first_child;
    if (!first || first->tag != DW_TAG_formal_parameter || strcmp(name_of(first), "this") != 0)
        return NULL;
    return dwarf_plain_type(dwarf_plain_type(first));
}

// gdb would call a constructor or a destructor for each object that it passes to a function.
static bool is_special(const char *method, const char *class) {
    size_t length = strcspn(class, "<");
    return *method == '~' || (strcspn(method, "<") == length && !strncmp(method, class, length));
}

static void declare_method(struct tree *tree, const struct dwarf_entry *function) {
    struct dwarf_entry *class = (struct dwarf_entry *)class_of_method(function);
    const struct dwarf_attribute *symbol = dwarf_find(function, DW_AT_MIPS_linkage_name);
    if (!dwarf_is_aggregate(class) || !symbol || !dwarf_find(function, DW_AT_low_pc) ||
        is_special(name_of(function), name_of(class)))
        return;
    struct dwarf_entry *method = tree_add(tree, class, DW_TAG_subprogram, name_of(function));
    tree_set(tree, method, *symbol);
    tree_set_type(tree, method, type_of(function));
    tree_set_flag(tree, method, DW_AT_declaration);
    EACH_CHILD(parameter, function) {
        if (parameter->tag != DW_TAG_formal_parameter)
            continue;
        struct dwarf_entry *declared = tree_add(tree, method, DW_TAG_formal_parameter, NULL);
        tree_set_type(tree, declared, type_of(parameter));
        if (parameter == function->first_child)
            tree_set_flag(tree, declared, DW_AT_artificial);
    }
}

void restore_classes(struct tree *tree) {
    struct map wholes = {0};
    EACH_CHILD(entry, tree->root) {
        if (is_small_float(entry))
            make_float(tree, entry);
        else if (dwarf_is_aggregate(entry) && starts_with(name_of(entry), SUBOBJECT))
            find_whole_class(tree, entry, &wholes);
    }
    EACH_CHILD(entry, tree->root)
    if (dwarf_is_aggregate(entry))
        restore_bases(tree, entry, &wholes);
    EACH_CHILD(entry, tree->root)
    if (entry->tag == DW_TAG_subprogram)
        declare_method(tree, entry);
    map_deinit(&wholes);
}
