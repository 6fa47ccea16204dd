// What can be shown of code that was built without -G: a kernel's arguments, and its module's
// variables, which gdb would otherwise mistake for the host's placeholders.
#include "debug/twin/language/language.h"
#include "debug/twin/language/spelling.h"

#include <libiberty/demangle.h>

static const struct dwarf_entry *type_in_ptx(struct tree *tree,
                                             const struct ptx_variable *variable) {
    static const char *const INTEGERS[] = {
        [1] = "unsigned char", [2] = "unsigned short", [4] = "unsigned int", [8] = "unsigned long"};
    unsigned bytes = ptx_bytes(variable->type);
    bytes = bytes < COUNT_OF(INTEGERS) && INTEGERS[bytes] ? bytes : 1;
    const struct dwarf_entry *element =
        tree_type(tree, variable->type == PTX_F32   ? "float"
                        : variable->type == PTX_F64 ? "double"
                                                    : INTEGERS[bytes]);
    if (variable->size == bytes)
        return element;
    struct dwarf_entry *array = tree_add(tree, tree->root, DW_TAG_array_type, NULL);
    tree_set_type(tree, array, element);
    tree_set_number(tree, tree_add(tree, array, DW_TAG_subrange_type, NULL), DW_AT_count,
                    (int64_t)(variable->size / bytes));
    return array;
}

static void place(struct tree *tree, struct dwarf_entry *entry, const struct ptx_variable *variable,
                  const struct dwarf_entry *type) {
    static const uint8_t ADDRESS[1 + sizeof(uint64_t)] = {DW_OP_addr};
    struct ptx_symbol *symbol = ARENA_NEW(tree->arena, struct ptx_symbol);
    symbol->variable = (struct ptx_variable *)variable;
    tree_set(
        tree, entry,
        (struct dwarf_attribute){DW_AT_location, DW_FORM_block1, sizeof ADDRESS, ADDRESS, symbol});
    tree_set_type(tree, entry, type ?: type_in_ptx(tree, variable));
}

void describe_variables(struct tree *tree) {
    EACH(each, &tree->unit->variables) {
        const struct ptx_variable *variable = *each;
        if (!variable->owner && !variable->is_extern && !variable->is_superseded &&
            *variable->name != '$')
            place(tree, tree_add(tree, tree->root, DW_TAG_variable, variable->name), variable,
                  NULL);
    }
}

static struct words types_in_name(struct tree *tree, const struct ptx_function *kernel) {
    const char *whole = demangled(tree->arena, kernel->name, DMGL_PARAMS | DMGL_ANSI), *end = NULL;
    const char *open = whole ? whole + strlen(whole) : NULL;
    for (int depth = 0; open && open > whole && (depth += (open[-1] == ')') - (open[-1] == '('));)
        open--;
    return open && open > whole ? bracketed_list(tree->arena, open - 1, &end) : (struct words){0};
}

// They have PTX's names, since they hold what the launch gave, whatever the source does to its own.
void describe_parameters(struct tree *tree, struct dwarf_entry *parent,
                         const struct ptx_function *kernel) {
    struct words types = types_in_name(tree, kernel);
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        const struct dwarf_entry *type =
            types.count == kernel->parameters.count ? tree_type(tree, types.items[i]) : NULL;
        place(tree,
              tree_add(tree, parent, DW_TAG_formal_parameter,
                       arena_printf(tree->arena, "param_%zu", i)),
              kernel->parameters.items[i], type);
    }
}
