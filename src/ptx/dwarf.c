#include "ptx/dwarf.h"

#include <dwarf.h>

enum { MAX_INDIRECTIONS = 64 };

struct abbreviation {
    uint32_t tag;
    bool has_children;
    size_t attribute_count, offset; // of its attribute list in .debug_abbrev
};

struct reader {
    struct arena *arena;
    const struct ptx_data *section;
    struct cursor info, abbrev;
    size_t next_relocation, unit_offset;
    struct map abbreviations;
    VEC(struct dwarf_entry *) entries; // by offset
};

static void read_abbreviations(struct reader *r, size_t offset) {
    map_deinit(&r->abbreviations);
    cursor_seek(&r->abbrev, offset);
    for (uint64_t code; (code = cursor_uleb(&r->abbrev));) {
        struct abbreviation *abbreviation = ARENA_NEW(r->arena, struct abbreviation);
        abbreviation->tag = (uint32_t)cursor_uleb(&r->abbrev);
        abbreviation->has_children = cursor_uint(&r->abbrev, 1);
        abbreviation->offset = r->abbrev.offset;
        while (cursor_uleb(&r->abbrev) + cursor_uleb(&r->abbrev))
            abbreviation->attribute_count++;
        *map_place(&r->abbreviations, &code, sizeof code) = abbreviation;
    }
}

// The first relocation in the bytes read since `start`. Calls must come in order of offset.
static const struct ptx_relocation *relocation_since(struct reader *r, size_t start) {
    for (; r->next_relocation < r->section->relocations.count; r->next_relocation++) {
        const struct ptx_relocation *next = &r->section->relocations.items[r->next_relocation];
        if (next->offset >= start)
            return next->offset < r->info.offset ? next : NULL;
    }
    return NULL;
}

static uint64_t read_number(struct cursor *info, uint32_t form) {
    switch (form) {
    case DW_FORM_flag_present: return 1;
    case DW_FORM_flag:
    case DW_FORM_block1:
    case DW_FORM_ref1:
    case DW_FORM_data1: return cursor_uint(info, 1);
    case DW_FORM_block2:
    case DW_FORM_ref2:
    case DW_FORM_data2: return cursor_uint(info, 2);
    case DW_FORM_block4:
    case DW_FORM_ref4:
    case DW_FORM_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_data4: return cursor_uint(info, 4);
    case DW_FORM_addr:
    case DW_FORM_ref_addr:
    case DW_FORM_ref8:
    case DW_FORM_data8: return cursor_uint(info, 8);
    case DW_FORM_block:
    case DW_FORM_exprloc:
    case DW_FORM_ref_udata:
    case DW_FORM_udata: return cursor_uleb(info);
    case DW_FORM_sdata: return (uint64_t)cursor_sleb(info);
    default: info->overrun = true; return 0;
    }
}

static bool is_block(uint32_t form) {
    return form == DW_FORM_block1 || form == DW_FORM_block2 || form == DW_FORM_block4 ||
           form == DW_FORM_block || form == DW_FORM_exprloc;
}

static bool is_reference(uint32_t form) {
    return form >= DW_FORM_ref_addr && form <= DW_FORM_ref_udata;
}

static void read_attribute(struct reader *r, struct dwarf_attribute *attribute) {
    attribute->name = (uint32_t)cursor_uleb(&r->abbrev);
    attribute->form = (uint32_t)cursor_uleb(&r->abbrev);
    size_t start = r->info.offset;
    if (attribute->form == DW_FORM_string)
        attribute->bytes = (const uint8_t *)cursor_string(&r->info);
    else
        attribute->number = read_number(&r->info, attribute->form);
    if (is_block(attribute->form))
        attribute->bytes = cursor_bytes(&r->info, attribute->number);
    if (is_reference(attribute->form) && attribute->form != DW_FORM_ref_addr)
        attribute->number += r->unit_offset;
    const struct ptx_relocation *relocation = relocation_since(r, start);
    if (relocation) {
        attribute->symbol = relocation->symbol;
        attribute->number += is_block(attribute->form) ? 0 : (uint64_t)relocation->addend;
    }
}

static struct dwarf_entry *read_entry(struct reader *r, const struct abbreviation *abbreviation,
                                      size_t offset) {
    struct dwarf_entry *entry = ARENA_NEW(r->arena, struct dwarf_entry);
    entry->tag = abbreviation->tag;
    entry->offset = offset;
    entry->attributes.count = abbreviation->attribute_count;
    entry->attributes.items =
        ARENA_ARRAY(r->arena, struct dwarf_attribute, entry->attributes.count);
    cursor_seek(&r->abbrev, abbreviation->offset);
    EACH(attribute, &entry->attributes)
        read_attribute(r, attribute);
    vec_push(&r->entries, entry);
    return entry;
}

// Reads one unit into *link, and returns where the next belongs.
static struct dwarf_entry **read_unit(struct reader *r, struct dwarf_entry **link) {
    r->unit_offset = r->info.offset;
    size_t end = cursor_uint(&r->info, 4);
    end += r->info.offset;
    cursor_uint(&r->info, 2);
    read_abbreviations(r, cursor_uint(&r->info, 4));
    cursor_uint(&r->info, 1);
    struct dwarf_entry *parent = NULL;
    while (r->info.offset < end && !r->info.overrun) {
        size_t offset = r->info.offset;
        uint64_t code = cursor_uleb(&r->info);
        const struct abbreviation *abbreviation = map_get(&r->abbreviations, &code, sizeof code);
        if (abbreviation) {
            struct dwarf_entry *entry = *link = read_entry(r, abbreviation, offset);
            entry->parent = parent;
            parent = abbreviation->has_children ? entry : parent;
            link = abbreviation->has_children ? &entry->first_child : &entry->next_sibling;
        } else if (code) {
            r->info.overrun = true;
        } else if (parent) {
            link = &parent->next_sibling;
            parent = parent->parent;
        }
    }
    return link;
}

static int compare_offset(const void *offset, const void *entry) {
    return COMPARE(*(const uint64_t *)offset, (*(struct dwarf_entry *const *)entry)->offset);
}

static void resolve_references(struct reader *r) {
    EACH(entry, &r->entries) {
        EACH(attribute, &(*entry)->attributes) {
            if (!is_reference(attribute->form))
                continue;
            struct dwarf_entry **found = bsearch(&attribute->number, r->entries.items,
                                                 r->entries.count, sizeof(void *), compare_offset);
            attribute->entry = found ? *found : NULL;
        }
    }
}

const struct dwarf_entry *dwarf_read(const struct ptx_module *module, struct arena *arena) {
    const struct ptx_data *info = map_get_string(&module->sections, ".debug_info");
    const struct ptx_data *abbrev = map_get_string(&module->sections, ".debug_abbrev");
    if (!info || !abbrev)
        return NULL;
    struct reader r = {
        .arena = arena,
        .section = info,
        .info = cursor_over(info->bytes.items, info->bytes.count),
        .abbrev = cursor_over(abbrev->bytes.items, abbrev->bytes.count),
    };
    struct dwarf_entry *first = NULL, **link = &first;
    while (cursor_left(&r.info))
        link = read_unit(&r, link);
    resolve_references(&r);
    map_deinit(&r.abbreviations);
    vec_deinit(&r.entries);
    return r.info.overrun ? NULL : first;
}

const struct dwarf_attribute *dwarf_find(const struct dwarf_entry *entry, uint32_t name) {
    for (unsigned hops = 0; entry && hops < MAX_INDIRECTIONS; hops++) {
        const struct dwarf_entry *origin = NULL;
        EACH(attribute, &entry->attributes) {
            if (attribute->name == name)
                return attribute;
            if (attribute->name == DW_AT_abstract_origin || attribute->name == DW_AT_specification)
                origin = attribute->entry;
        }
        entry = origin;
    }
    return NULL;
}

const char *dwarf_string(const struct dwarf_entry *entry, uint32_t name) {
    const struct dwarf_attribute *attribute = dwarf_find(entry, name);
    return attribute && attribute->form == DW_FORM_string ? (const char *)attribute->bytes : NULL;
}

uint64_t dwarf_number(const struct dwarf_entry *entry, uint32_t name) {
    const struct dwarf_attribute *attribute = dwarf_find(entry, name);
    return attribute ? attribute->number : 0;
}

static uint64_t element_count(const struct dwarf_entry *array) {
    uint64_t count = 1;
    for (const struct dwarf_entry *range = array->first_child; range; range = range->next_sibling)
        count *= dwarf_find(range, DW_AT_upper_bound) ? dwarf_number(range, DW_AT_upper_bound) + 1
                                                      : dwarf_number(range, DW_AT_count);
    return count;
}

uint64_t dwarf_size_of(const struct dwarf_entry *variable) {
    uint64_t count = 1;
    const struct dwarf_entry *type = variable;
    for (unsigned hops = 0; hops < MAX_INDIRECTIONS; hops++) {
        const struct dwarf_attribute *next = dwarf_find(type, DW_AT_type);
        if (!next || !(type = next->entry))
            break;
        if (type->tag == DW_TAG_pointer_type)
            return count * sizeof(uint64_t);
        if (type->tag == DW_TAG_reference_type || type->tag == DW_TAG_rvalue_reference_type)
            break;
        if (type->tag == DW_TAG_array_type)
            count *= element_count(type);
        else if (dwarf_find(type, DW_AT_byte_size))
            return count * dwarf_number(type, DW_AT_byte_size);
    }
    return 0;
}

const struct dwarf_entry *dwarf_plain_type(const struct dwarf_entry *entry) {
    for (unsigned hops = 0; hops < MAX_INDIRECTIONS; hops++) {
        const struct dwarf_attribute *type = dwarf_find(entry, DW_AT_type);
        entry = type ? type->entry : NULL;
        if (!entry || (entry->tag != DW_TAG_typedef && entry->tag != DW_TAG_const_type &&
                       entry->tag != DW_TAG_volatile_type && entry->tag != DW_TAG_restrict_type))
            return entry;
    }
    return NULL;
}

bool dwarf_is_aggregate(const struct dwarf_entry *type) {
    return type && (type->tag == DW_TAG_structure_type || type->tag == DW_TAG_class_type ||
                    type->tag == DW_TAG_union_type);
}

static int compare_relocation(const void *offset, const void *relocation) {
    return COMPARE(*(const uint64_t *)offset, ((const struct ptx_relocation *)relocation)->offset);
}

static const struct ptx_symbol *symbol_at(const struct ptx_data *section, uint64_t offset) {
    if (!section->relocations.count)
        return NULL;
    const struct ptx_relocation *found =
        bsearch(&offset, section->relocations.items, section->relocations.count, sizeof *found,
                compare_relocation);
    return found ? found->symbol : NULL;
}

void dwarf_locations(const struct ptx_module *unit, const struct dwarf_attribute *attribute,
                     dwarf_location_list *list) {
    if (is_block(attribute->form)) {
        vec_push(list, (struct dwarf_location){.expression =
                                                   cursor_over(attribute->bytes, attribute->number),
                                               .symbol = attribute->symbol});
        return;
    }
    const struct ptx_data *section = map_get_string(&unit->sections, ".debug_loc");
    if (!section)
        return;
    struct cursor in = cursor_over(section->bytes.items, section->bytes.count);
    cursor_seek(&in, attribute->number);
    for (;;) {
        struct dwarf_location location = {symbol_at(section, in.offset),
                                          symbol_at(section, in.offset + sizeof(uint64_t))};
        cursor_bytes(&in, 2 * sizeof(uint64_t));
        size_t size = cursor_uint(&in, 2);
        location.symbol = symbol_at(section, in.offset + 1);
        location.expression = cursor_over(cursor_bytes(&in, size), size);
        if (in.overrun || !location.begin || !location.end)
            return;
        vec_push(list, location);
    }
}

const struct dwarf_entry *dwarf_next(const struct dwarf_entry *entry,
                                     const struct dwarf_entry *root) {
    if (entry->first_child)
        return entry->first_child;
    while (entry && entry != root && !entry->next_sibling)
        entry = entry->parent;
    return entry && entry != root ? entry->next_sibling : NULL;
}
