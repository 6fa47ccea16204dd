// A twin's .debug_info: nvcc's entries carried over, entries for the functions that it does not
// describe, and the built-in variables. Linked units become one, as they share a line table.
#include "base/mangling.h"
#include "debug/twin/language/language.h"
#include "debug/twin/location.h"

#include <dwarf.h>

enum { DWARF_VERSION = 3, MAX_NESTING = 512 };

struct reference {
    size_t offset; // in .debug_info
    const struct dwarf_entry *target;
};

struct copier {
    const struct twin *twin;
    const struct ptx_module *unit;
    struct sections *s;
    struct map offsets; // of the entries copied so far
    VEC(struct reference) references;
};

uint32_t twin_file_number(const struct twin *twin, const struct ptx_module *unit, uint64_t number) {
    uint32_t found = 1;
    for (struct ptx_module **each = twin->ptx->units.items; *each != unit; each++)
        found += (uint32_t)(*each)->files.count;
    EACH(file, &unit->files)
        if (file->number == number)
            return found + (uint32_t)(file - unit->files.items);
    return 0;
}

static uint64_t label_address(const struct twin *twin, const struct ptx_symbol *label) {
    if (!label || label->kind != SYMBOL_LABEL || !label->function)
        return 0;
    const struct outline *outline = &twin->outlines[label->function->index];
    return MIN(instruction_address(outline, label->position), function_end(outline));
}

static void add_to_list(struct copier *c, struct dwarf_location place, struct text *expression) {
    uint64_t begin = label_address(c->twin, place.begin), end = label_address(c->twin, place.end);
    if (!begin || begin >= end)
        return;
    put_number(&c->s->loc, begin - c->twin->address, sizeof(uint64_t));
    put_number(&c->s->loc, end - c->twin->address, sizeof(uint64_t));
    put_number(&c->s->loc, expression->length, 2);
    text_append(&c->s->loc, expression->bytes, expression->length);
}

static void copy_location(struct copier *c, const struct locator *locator,
                          const struct dwarf_attribute *attribute) {
    dwarf_location_list places = {0};
    dwarf_locations(c->unit, attribute, &places);
    if (!attribute->bytes)
        entry_number(c->s, DW_AT_location, DW_FORM_data4, c->s->loc.length);
    EACH(place, &places) {
        struct text expression = {0};
        bool is_known = locator_translate(locator, *place, &expression);
        if (is_known && attribute->bytes)
            entry_block(c->s, DW_AT_location, expression.bytes, expression.length);
        else if (is_known)
            add_to_list(c, *place, &expression);
        text_deinit(&expression);
    }
    if (!attribute->bytes)
        text_append(&c->s->loc, (uint64_t[2]){0}, sizeof(uint64_t[2]));
    vec_deinit(&places);
}

static void copy_value(struct sections *s, const struct dwarf_attribute *attribute) {
    uint32_t name = attribute->name, form = attribute->form;
    if (form == DW_FORM_string)
        entry_string(s, name, without_static_prefix((const char *)attribute->bytes));
    else if (attribute->bytes)
        entry_block(s, name, attribute->bytes, attribute->number);
    else if (form == DW_FORM_flag || form == DW_FORM_flag_present)
        entry_number(s, name, DW_FORM_flag, attribute->number);
    else if ((form >= DW_FORM_data2 && form <= DW_FORM_data8) || form == DW_FORM_data1 ||
             form == DW_FORM_sdata || form == DW_FORM_udata)
        entry_number(s, name, form, attribute->number);
}

static void copy_attribute(struct copier *c, const struct locator *locator, uint32_t tag,
                           const struct dwarf_attribute *attribute) {
    switch (attribute->name) {
    case DW_AT_sibling:
    case DW_AT_address_class:
    case DW_AT_calling_convention:
    case DW_AT_frame_base: return;
    case DW_AT_location: copy_location(c, locator, attribute); return;
    case DW_AT_low_pc:
    case DW_AT_high_pc: {
        uint64_t address = label_address(c->twin, attribute->symbol);
        if (address && tag == DW_TAG_subprogram && attribute->name == DW_AT_low_pc)
            address = function_start(&c->twin->outlines[attribute->symbol->function->index]);
        entry_number(c->s, attribute->name, DW_FORM_addr, address);
        return;
    }
    case DW_AT_decl_file:
    case DW_AT_call_file:
        entry_number(c->s, attribute->name, DW_FORM_udata,
                     twin_file_number(c->twin, c->unit, attribute->number));
        return;
    default:
        if (!attribute->entry) {
            copy_value(c->s, attribute);
            return;
        }
        vec_push(&c->references, (struct reference){c->s->values.length, attribute->entry});
        entry_number(c->s, attribute->name, DW_FORM_ref4, 0);
    }
}

static const struct outline *outline_described_by(const struct twin *twin,
                                                  const struct dwarf_entry *entry) {
    const struct dwarf_attribute *start =
        entry->tag == DW_TAG_subprogram ? dwarf_find(entry, DW_AT_low_pc) : NULL;
    return start && label_address(twin, start->symbol)
               ? &twin->outlines[start->symbol->function->index]
               : NULL;
}

static void copy_entry(struct copier *c, const struct locator *locator,
                       const struct dwarf_entry *entry, unsigned depth) {
    bool has_children = entry->first_child && depth < MAX_NESTING;
    size_t first_reference = c->references.count;
    *map_place(&c->offsets, &entry, sizeof(void *)) = (void *)c->s->info.length;
    entry_begin(c->s, entry->tag, has_children);
    EACH(attribute, &entry->attributes)
        copy_attribute(c, locator, entry->tag, attribute);
    // So that `finish` looks for any aggregate result behind a pointer, whatever its members.
    if (dwarf_is_aggregate(entry))
        entry_number(c->s, DW_AT_calling_convention, DW_FORM_data1, DW_CC_pass_by_reference);
    size_t values = entry_end(c->s);
    for (size_t i = first_reference; i < c->references.count; i++)
        c->references.items[i].offset += values;
    if (!has_children)
        return;
    const struct outline *outline = outline_described_by(c->twin, entry);
    struct locator inner;
    locator_init(&inner, c->twin, outline);
    for (const struct dwarf_entry *child = entry->first_child; child; child = child->next_sibling)
        copy_entry(c, outline ? &inner : locator, child, depth + 1);
    locator_deinit(&inner);
    entry_end_children(c->s);
}

static void copy_children(struct copier *c, const struct dwarf_entry *parent,
                          const struct outline *outline) {
    struct locator locator;
    locator_init(&locator, c->twin, outline);
    EACH_CHILD(entry, parent)
    copy_entry(c, &locator, entry, 0);
    locator_deinit(&locator);
}

static void begin_function(struct sections *s, uint32_t tag, const char *name, uint64_t begin,
                           uint64_t end) {
    name = without_static_prefix(name);
    entry_begin(s, tag, true);
    entry_string(s, DW_AT_name, name);
    entry_string(s, DW_AT_MIPS_linkage_name, name);
    entry_number(s, DW_AT_low_pc, DW_FORM_addr, begin);
    entry_number(s, DW_AT_high_pc, DW_FORM_addr, end);
}

static void describe_function(struct copier *c, struct tree *tree, const struct outline *outline) {
    const struct ptx_function *function = outline->function;
    struct sections *s = c->s;
    begin_function(s, DW_TAG_subprogram, function->name, function_start(outline),
                   function_end(outline));
    entry_number(s, DW_AT_external, DW_FORM_flag, true);
    entry_number(s, DW_AT_decl_file, DW_FORM_udata,
                 twin_file_number(c->twin, function->unit, outline->heading.file));
    entry_number(s, DW_AT_decl_line, DW_FORM_udata, outline->heading.line);
    entry_end(s);
    struct dwarf_entry *parameters = ARENA_NEW(tree->arena, struct dwarf_entry);
    if (function->is_kernel)
        describe_parameters(tree, parameters, function);
    copy_children(c, parameters, outline);
    uint32_t open = 1;
    EACH(call, &outline->calls) {
        for (; open > call->depth; open--)
            entry_end_children(s);
        begin_function(s, DW_TAG_inlined_subroutine, call->function ?: "inlined",
                       stub_address(outline, call->first_stub),
                       MIN(stub_address(outline, call->end_stub), function_end(outline)));
        entry_number(s, DW_AT_call_file, DW_FORM_udata,
                     twin_file_number(c->twin, function->unit, call->site.file));
        entry_number(s, DW_AT_call_line, DW_FORM_udata, call->site.line);
        entry_end(s);
        open++;
    }
    for (; open; open--)
        entry_end_children(s);
}

static void copy_root(struct copier *c, struct tree *tree) {
    restore_classes(tree);
    restore_template_parameters(tree);
    restore_scopes(tree);
    copy_children(c, tree->root, NULL);
    tree_deinit(tree);
}

static void copy_unit(struct copier *c, struct arena *arena) {
    const struct dwarf_entry *first = dwarf_read(c->unit, arena);
    struct tree tree;
    for (const struct dwarf_entry *root = first; root; root = root->next_sibling) {
        tree_init(&tree, arena, c->unit, root);
        copy_root(c, &tree);
    }
    tree_init(&tree, arena, c->unit, NULL);
    if (!first)
        describe_variables(&tree);
    EACH(outline, &c->twin->order)
        if (!(*outline)->subprogram && (*outline)->function->unit == c->unit)
            describe_function(c, &tree, *outline);
    copy_root(c, &tree);
}

static size_t add_integer_type(struct sections *s, const char *name, uint8_t encoding) {
    size_t offset = s->info.length;
    entry_begin(s, DW_TAG_base_type, false);
    entry_string(s, DW_AT_name, name);
    entry_number(s, DW_AT_encoding, DW_FORM_data1, encoding);
    entry_number(s, DW_AT_byte_size, DW_FORM_data1, sizeof(uint32_t));
    entry_end(s);
    return offset;
}

static size_t add_index_type(struct sections *s) {
    size_t component = add_integer_type(s, "unsigned int", DW_ATE_unsigned),
           offset = s->info.length;
    entry_begin(s, DW_TAG_structure_type, true);
    entry_number(s, DW_AT_byte_size, DW_FORM_data1, sizeof(uint32_t[3]));
    entry_end(s);
    for (size_t axis = 0; axis < 3; axis++) {
        entry_begin(s, DW_TAG_member, false);
        entry_string(s, DW_AT_name, (char[]){"xyz"[axis], 0});
        entry_number(s, DW_AT_type, DW_FORM_ref4, component);
        entry_number(s, DW_AT_data_member_location, DW_FORM_data1, axis * sizeof(uint32_t));
        entry_end(s);
    }
    entry_end_children(s);
    return offset;
}

static void add_builtin(struct sections *s, const char *name, size_t type, size_t offset) {
    struct text where = {0};
    put_number(&where, DW_OP_constu, 1);
    put_uleb(&where, BUILTINS_ADDRESS + offset);
    entry_begin(s, DW_TAG_variable, false);
    entry_string(s, DW_AT_name, name);
    entry_number(s, DW_AT_type, DW_FORM_ref4, type);
    entry_block(s, DW_AT_location, where.bytes, where.length);
    entry_end(s);
    text_deinit(&where);
}

static void add_builtins(struct sections *s) {
    size_t index = add_index_type(s), integer = add_integer_type(s, "int", DW_ATE_signed);
    add_builtin(s, "threadIdx", index, offsetof(struct builtins, thread));
    add_builtin(s, "blockIdx", index, offsetof(struct builtins, block));
    add_builtin(s, "blockDim", index, offsetof(struct builtins, shape));
    add_builtin(s, "gridDim", index, offsetof(struct builtins, grid));
    add_builtin(s, "warpSize", integer, offsetof(struct builtins, warp_size));
}

static void begin_unit(const struct twin *twin, struct sections *s) {
    put_number(&s->info, 0, 4); // the length, once it is known
    put_number(&s->info, DWARF_VERSION, 2);
    put_number(&s->info, 0, 4);
    put_number(&s->info, sizeof(uint64_t), 1);
    const struct ptx_module *first = twin->ptx->units.items[0];
    const char *folder = dwarf_string(twin->source->dwarf, DW_AT_comp_dir);
    entry_begin(s, DW_TAG_compile_unit, true);
    entry_string(s, DW_AT_producer, "warpcheck");
    entry_number(s, DW_AT_language, DW_FORM_data1, DW_LANG_C_plus_plus);
    entry_string(s, DW_AT_name, first->files.count ? first->files.items[0].path : "<device code>");
    if (folder)
        entry_string(s, DW_AT_comp_dir, folder);
    entry_number(s, DW_AT_stmt_list, DW_FORM_data4, 0);
    entry_number(s, DW_AT_low_pc, DW_FORM_addr, twin->address);
    entry_number(s, DW_AT_high_pc, DW_FORM_addr, twin->address + twin->size);
    entry_end(s);
}

static void patch(struct text *section, size_t offset, uint32_t value) {
    memcpy(section->bytes + offset, &value, sizeof value);
}

void twin_describe(const struct twin *twin, struct sections *s) {
    struct copier c = {twin, .s = s};
    struct arena arena = {0};
    begin_unit(twin, s);
    add_builtins(s);
    EACH(unit, &twin->ptx->units) {
        c.unit = *unit;
        copy_unit(&c, &arena);
    }
    entry_end_children(s);
    put_number(&s->abbrev, 0, 1);
    patch(&s->info, 0, (uint32_t)s->info.length - 4);
    EACH(reference, &c.references)
        patch(&s->info, reference->offset,
              (uint32_t)(uintptr_t)map_get(&c.offsets, &reference->target, sizeof(void *)));
    vec_deinit(&c.references);
    map_deinit(&c.offsets);
    arena_deinit(&arena);
}
