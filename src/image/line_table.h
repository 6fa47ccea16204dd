// line_table.h: reads a cubin's DWARF line tables. libdw cannot: it does not know the cubin's
// relocations, which say what function a sequence is for, or its second table, of PTX lines.
#pragma once

#include "base/arena.h"
#include "image/elf_file.h"

struct line_row {
    uint64_t address; // the number of its section, then 32 bits of offset
    const char *file; // NULL where a sequence ends
    uint32_t line;
    uint32_t caller;        // for inlined code, 1 + the index of the call's row; otherwise 0
    uint64_t function_name; // for inlined code, an offset in .debug_str
};

struct line_table {
    struct arena arena;
    VEC(struct line_row) rows;
    VEC(const struct line_row *) by_address;
};

// A missing or damaged table gives the rows that could be read.
void line_table_read(const struct elf_file *elf, const char *section_name,
                     struct line_table *table);
void line_table_deinit(struct line_table *table);
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
