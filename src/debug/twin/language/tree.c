#include "debug/twin/language/tree.h"

#include "debug/twin/language/spelling.h"

static struct dwarf_entry several;

static const struct base_type {
    const char *name;
    uint8_t encoding, size;
} BASE_TYPES[] = {
    {"bool", DW_ATE_boolean, 1},
    {"char", DW_ATE_signed_char, 1},
    {"signed char", DW_ATE_signed_char, 1},
    {"unsigned char", DW_ATE_unsigned_char, 1},
    {"short", DW_ATE_signed, 2},
    {"unsigned short", DW_ATE_unsigned, 2},
    {"int", DW_ATE_signed, 4},
    {"unsigned int", DW_ATE_unsigned, 4},
    {"long", DW_ATE_signed, 8},
    {"unsigned long", DW_ATE_unsigned, 8},
    {"long long", DW_ATE_signed, 8},
    {"unsigned long long", DW_ATE_unsigned, 8},
    {"float", DW_ATE_float, 4},
    {"double", DW_ATE_float, 8},
};

static const char *key_of(const struct tree *tree, const char *name) {
    char *key = arena_strdup(tree->arena, name), *end = key;
    for (; *name; name++)
        if (*name != ' ')
            *end++ = *name;
    *end = 0;
    return key;
}

void tree_init(struct tree *tree, struct arena *arena, const struct ptx_module *unit,
               const struct dwarf_entry *root) {
    *tree = (struct tree){arena, unit,
                          (struct dwarf_entry *)root ?: ARENA_NEW(arena, struct dwarf_entry)};
    EACH_CHILD(entry, tree->root) {
        if (!dwarf_is_aggregate(entry) && entry->tag != DW_TAG_enumeration_type &&
            entry->tag != DW_TAG_typedef)
            continue;
        void **place = map_place_string(&tree->types, key_of(tree, name_of(entry)));
        const struct dwarf_entry *known = *place;
        // As in `typedef struct S S`.
        if (known && known != &several && (type_of(entry) == known || type_of(known) == entry))
            *place = entry->tag == DW_TAG_typedef ? *place : entry;
        else
            *place = known ? &several : entry;
    }
}

void tree_deinit(struct tree *tree) {
    map_deinit(&tree->types);
    map_deinit(&tree->sources);
}

struct dwarf_entry *tree_add(struct tree *tree, struct dwarf_entry *parent, uint32_t tag,
                             const char *name) {
    struct dwarf_entry *entry = ARENA_NEW(tree->arena, struct dwarf_entry);
    struct dwarf_entry **link = &parent->first_child;
    while (*link && parent != tree->root)
        link = &(*link)->next_sibling;
    *entry = (struct dwarf_entry){tag, .parent = parent, .next_sibling = *link};
    if (name)
        tree_set_name(tree, entry, name);
    return *link = entry;
}

void tree_remove_attribute(struct dwarf_entry *entry, uint32_t name) {
    size_t kept = 0;
    EACH(attribute, &entry->attributes)
        if (attribute->name != name)
            entry->attributes.items[kept++] = *attribute;
    entry->attributes.count = kept;
}

void tree_set(struct tree *tree, struct dwarf_entry *entry, struct dwarf_attribute attribute) {
    tree_remove_attribute(entry, attribute.name);
    size_t count = 0;
    struct dwarf_attribute *items =
        ARENA_ARRAY(tree->arena, struct dwarf_attribute, entry->attributes.count + 1);
    EACH(old, &entry->attributes)
        items[count++] = *old;
    items[count++] = attribute;
    entry->attributes.items = items;
    entry->attributes.count = count;
}

void tree_set_name(struct tree *tree, struct dwarf_entry *entry, const char *name) {
    tree_set(tree, entry,
             (struct dwarf_attribute){DW_AT_name, DW_FORM_string, .bytes = (const uint8_t *)name});
}

void tree_set_number(struct tree *tree, struct dwarf_entry *entry, uint32_t name, int64_t number) {
    tree_set(tree, entry, (struct dwarf_attribute){name, DW_FORM_sdata, (uint64_t)number});
}

void tree_set_flag(struct tree *tree, struct dwarf_entry *entry, uint32_t name) {
    tree_set(tree, entry, (struct dwarf_attribute){name, DW_FORM_flag, true});
}

void tree_set_type(struct tree *tree, struct dwarf_entry *entry, const struct dwarf_entry *type) {
    if (type)
        tree_set(tree, entry, (struct dwarf_attribute){DW_AT_type, DW_FORM_ref4, .entry = type});
}

struct dwarf_entry *tree_find_type(const struct tree *tree, const char *name) {
    struct dwarf_entry *found = map_get_string(&tree->types, key_of(tree, name));
    return found == &several ? NULL : found;
}

bool tree_has_class(const struct tree *tree, const char *name) {
    const struct dwarf_entry *found = map_get_string(&tree->types, key_of(tree, name));
    return found == &several || dwarf_is_aggregate(found);
}

const struct dwarf_entry *tree_base_type(struct tree *tree, const char *name, uint8_t encoding,
                                         uint8_t size) {
    void **place = map_place_string(&tree->types, arena_printf(tree->arena, " %s", name));
    if (!*place) {
        *place = tree_add(tree, tree->root, DW_TAG_base_type, name);
        tree_set_number(tree, *place, DW_AT_encoding, encoding);
        tree_set_number(tree, *place, DW_AT_byte_size, size);
    }
    return *place;
}

static const struct dwarf_entry *derived(struct tree *tree, uint32_t tag, const char *spelling,
                                         size_t length) {
    const struct dwarf_entry *inner =
        tree_type(tree, without_padding(tree->arena, spelling, length));
    struct dwarf_entry *type = inner ? tree_add(tree, tree->root, tag, NULL) : NULL;
    if (type)
        tree_set_type(tree, type, inner);
    return type;
}

const struct dwarf_entry *tree_type(struct tree *tree, const char *spelling) {
    enum { LONGEST = 1024 };
    static const struct {
        const char *word;
        uint32_t tag;
    } ENDINGS[] = {{"*", DW_TAG_pointer_type},
                   {" const", DW_TAG_const_type},
                   {" volatile", DW_TAG_volatile_type}};
    size_t length = strlen(spelling);
    if (!length || length > LONGEST)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
        size_t rest = length - strlen(ENDINGS[i].word);
        if (rest < length && !strcmp(spelling + rest, ENDINGS[i].word))
            return derived(tree, ENDINGS[i].tag, spelling, rest);
    }
    if (starts_with(spelling, "const "))
        return derived(tree, DW_TAG_const_type, spelling + strlen("const "),
                       length - strlen("const "));
    for (const struct base_type *base = BASE_TYPES; base < BASE_TYPES + COUNT_OF(BASE_TYPES);
         base++)
        if (!strcmp(spelling, base->name))
            return tree_base_type(tree, base->name, base->encoding, base->size);
    if (!strcmp(spelling, "void"))
        return tree_add(tree, tree->root, DW_TAG_unspecified_type, spelling);
    if (strchr(")]&", spelling[length - 1]))
        return NULL;
    struct dwarf_entry *type = tree_find_type(tree, spelling);
    if (!type) {
        type = tree_add(tree, tree->root, DW_TAG_structure_type, spelling);
        tree_set_flag(tree, type, DW_AT_declaration);
    }
    return type;
}
