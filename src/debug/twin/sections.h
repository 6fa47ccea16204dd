// sections.h: builds a twin's DWARF sections, entry by entry.
#pragma once

#include "base/text.h"
#include "debug/twin/twin.h"

struct sections {
    struct text info, abbrev, loc;
    struct text shape, values; // of the entry being written
    struct map abbreviations;
};

// An entry is begun, given its attributes, and ended; then come its children, if it has any.
void entry_begin(struct sections *s, uint32_t tag, bool has_children);
void entry_number(struct sections *s, uint32_t name, uint32_t form, uint64_t number);
void entry_string(struct sections *s, uint32_t name, const char *string);
void entry_block(struct sections *s, uint32_t name, const void *bytes, size_t size);
// Returns where in .debug_info the attributes' values begin.
size_t entry_end(struct sections *s);
void entry_end_children(struct sections *s);
void sections_deinit(struct sections *s);

void put_number(struct text *out, uint64_t number, size_t size);
void put_uleb(struct text *out, uint64_t number);
void put_sleb(struct text *out, int64_t number);

// info.c
void twin_describe(const struct twin *twin, struct sections *s);
// The units' files are numbered in one series, from 1. Gives 0 if there is no such file.
uint32_t twin_file_number(const struct twin *twin, const struct ptx_module *unit, uint64_t number);
