#include "debug/twin/sections.h"

#include <dwarf.h>

void put_number(struct text *out, uint64_t number, size_t size) {
    text_append(out, &number, size);
}

void put_uleb(struct text *out, uint64_t number) {
    for (; number >> 7; number >>= 7)
        put_number(out, number | 0x80, 1);
    put_number(out, number, 1);
}

void put_sleb(struct text *out, int64_t number) {
    for (; number < -0x40 || number >= 0x40; number >>= 7)
        put_number(out, (uint64_t)number | 0x80, 1);
    put_number(out, (uint64_t)number & 0x7f, 1);
}

void entry_begin(struct sections *s, uint32_t tag, bool has_children) {
    s->shape.length = s->values.length = 0;
    put_uleb(&s->shape, tag);
    put_number(&s->shape, has_children, 1);
}

static void declare(struct sections *s, uint32_t name, uint32_t form) {
    put_uleb(&s->shape, name);
    put_uleb(&s->shape, form);
}

void entry_number(struct sections *s, uint32_t name, uint32_t form, uint64_t number) {
    declare(s, name, form);
    switch (form) {
    case DW_FORM_flag:
    case DW_FORM_data1: put_number(&s->values, number, 1); break;
    case DW_FORM_data2: put_number(&s->values, number, 2); break;
    case DW_FORM_ref4:
    case DW_FORM_data4: put_number(&s->values, number, 4); break;
    case DW_FORM_addr:
    case DW_FORM_data8: put_number(&s->values, number, 8); break;
    case DW_FORM_sdata: put_sleb(&s->values, (int64_t)number); break;
    default: assert(form == DW_FORM_udata); put_uleb(&s->values, number);
    }
}

void entry_string(struct sections *s, uint32_t name, const char *string) {
    declare(s, name, DW_FORM_string);
    text_append(&s->values, string, strlen(string) + 1);
}

void entry_block(struct sections *s, uint32_t name, const void *bytes, size_t size) {
    declare(s, name, DW_FORM_block);
    put_uleb(&s->values, size);
    text_append(&s->values, bytes, size);
}

size_t entry_end(struct sections *s) {
    declare(s, 0, 0);
    void **code = map_place(&s->abbreviations, s->shape.bytes, s->shape.length);
    if (!*code) {
        *code = (void *)s->abbreviations.count;
        put_uleb(&s->abbrev, (uintptr_t)*code);
        text_append(&s->abbrev, s->shape.bytes, s->shape.length);
    }
    put_uleb(&s->info, (uintptr_t)*code);
    text_append(&s->info, text_string(&s->values), s->values.length);
    return s->info.length - s->values.length;
}

void entry_end_children(struct sections *s) {
    put_number(&s->info, 0, 1);
}

void sections_deinit(struct sections *s) {
    struct text *texts[] = {&s->info, &s->abbrev, &s->loc, &s->shape, &s->values};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_deinit(texts[i]);
    map_deinit(&s->abbreviations);
}
