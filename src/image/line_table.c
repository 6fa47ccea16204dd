#include "image/line_table.h"

#include "base/cursor.h"
#include "base/map.h"

#include <dwarf.h>

// NVIDIA's extended opcodes, which only recent versions of <dwarf.h> name.
enum { LNE_INLINED_CALL = 0x90, LNE_SET_FUNCTION_NAME = 0x91 };

struct reader {
    struct line_table *table;
    struct cursor cursor;
    struct map relocations; // by offset, to what is added there
    // Of the current unit:
    VEC(const char *) folders, files;
    const uint8_t *operand_counts;
    uint64_t strings;
    int line_base;
    unsigned step, line_range, opcode_base;
    // Of the current sequence:
    struct line_row row;
    size_t first_row;
};

static void note_relocation(struct reader *r, struct cursor symbols, Elf64_Rela relocation) {
    Elf64_Sym symbol;
    if (!elf_entry(symbols, ELF64_R_SYM(relocation.r_info), &symbol, sizeof symbol))
        return;
    uint64_t value =
        ((uint64_t)symbol.st_shndx << 32) + symbol.st_value + (uint64_t)relocation.r_addend;
    *map_place(&r->relocations, &relocation.r_offset, sizeof relocation.r_offset) =
        arena_copy(&r->table->arena, &value, sizeof value);
}

static void read_relocations(struct reader *r, const struct elf_file *elf, size_t target) {
    EACH(section, &elf->sections) {
        const Elf64_Shdr *header = &section->header;
        if (header->sh_info != target ||
            (header->sh_type != SHT_REL && header->sh_type != SHT_RELA))
            continue;
        Elf64_Rela relocation = {0};
        size_t size = header->sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof relocation;
        for (size_t i = 0; elf_entry(section->bytes, i, &relocation, size); i++)
            note_relocation(r, elf_section_at(elf, header->sh_link)->bytes, relocation);
    }
}

static uint64_t read_relocated(struct reader *r, size_t size) {
    uint64_t offset = r->cursor.offset;
    const uint64_t *added = map_get(&r->relocations, &offset, sizeof offset);
    return cursor_uint(&r->cursor, size) + (added ? *added : 0);
}

static void read_file_names(struct reader *r) {
    r->folders.count = r->files.count = 0;
    for (const char *folder; *(folder = cursor_string(&r->cursor));)
        vec_push(&r->folders, folder);
    for (const char *name; *(name = cursor_string(&r->cursor));) {
        uint64_t folder = cursor_uleb(&r->cursor) - 1;
        cursor_uleb(&r->cursor); // time
        cursor_uleb(&r->cursor); // size
        if (folder < r->folders.count && name[0] != '/')
            name = arena_printf(&r->table->arena, "%s/%s", r->folders.items[folder], name);
        vec_push(&r->files, name);
    }
}

static void read_header(struct reader *r) {
    struct cursor *cursor = &r->cursor;
    uint64_t version = cursor_uint(cursor, 2), end = cursor_uint(cursor, 4);
    end += cursor->offset;
    r->step = (unsigned)cursor_uint(cursor, 1);
    cursor_bytes(cursor, version >= 4 ? 2 : 1);
    r->line_base = (int)(cursor_uint(cursor, 1) ^ 0x80) - 0x80;
    r->line_range = (unsigned)cursor_uint(cursor, 1);
    r->opcode_base = (unsigned)cursor_uint(cursor, 1);
    r->operand_counts = cursor_bytes(cursor, r->opcode_base - 1);
    read_file_names(r);
    r->strings = cursor->offset < end ? (uint32_t)read_relocated(r, 4) : 0;
    cursor_seek(cursor, end);
    cursor->overrun |= version > 4 || !r->line_range;
}

static const char *file_numbered(const struct reader *r, uint64_t number) {
    return number - 1 < r->files.count ? r->files.items[number - 1] : "";
}

static void start_sequence(struct reader *r) {
    r->row = (struct line_row){.file = file_numbered(r, 1), .line = 1};
    r->first_row = r->table->rows.count;
}

static void run_extended(struct reader *r) {
    uint64_t length = cursor_uleb(&r->cursor), end = r->cursor.offset + length;
    r->cursor.overrun |= !length || length > cursor_left(&r->cursor);
    uint64_t opcode = cursor_uint(&r->cursor, 1);
    if (opcode == DW_LNE_end_sequence) {
        vec_push(&r->table->rows, (struct line_row){.address = r->row.address});
        start_sequence(r);
    } else if (opcode == DW_LNE_set_address) {
        r->row.address = read_relocated(r, 8);
    } else if (opcode == LNE_INLINED_CALL) {
        uint64_t call = cursor_uleb(&r->cursor);
        bool is_inlined = call && call <= r->table->rows.count - r->first_row;
        r->row.caller = is_inlined ? (uint32_t)(r->first_row + call) : 0;
    }
    if (opcode == LNE_INLINED_CALL || opcode == LNE_SET_FUNCTION_NAME)
        r->row.function_name = r->strings + cursor_uleb(&r->cursor);
    cursor_seek(&r->cursor, end);
}

static void run_opcode(struct reader *r, unsigned opcode) {
    struct line_row *row = &r->row;
    if (opcode >= r->opcode_base) {
        row->address += (uint64_t)r->step * ((opcode - r->opcode_base) / r->line_range);
        row->line += (unsigned)r->line_base + (opcode - r->opcode_base) % r->line_range;
        opcode = DW_LNS_copy;
    }
    switch (opcode) {
    case 0: run_extended(r); break;
    case DW_LNS_copy: vec_push(&r->table->rows, *row); break;
    case DW_LNS_advance_pc: row->address += r->step * cursor_uleb(&r->cursor); break;
    case DW_LNS_advance_line: row->line += (uint32_t)cursor_sleb(&r->cursor); break;
    case DW_LNS_set_file: row->file = file_numbered(r, cursor_uleb(&r->cursor)); break;
    case DW_LNS_fixed_advance_pc: row->address += cursor_uint(&r->cursor, 2); break;
    case DW_LNS_const_add_pc:
        row->address += (uint64_t)r->step * ((255 - r->opcode_base) / r->line_range);
        break;
    default:
        for (unsigned i = 0; i < r->operand_counts[opcode - 1]; i++)
            cursor_uleb(&r->cursor);
    }
}

// Of the rows at one address the last holds; those before it are the calls that it is inlined in.
static int compare_rows(const void *left, const void *right) {
    const struct line_row *a = *(const struct line_row *const *)left,
                          *b = *(const struct line_row *const *)right;
    return COMPARE(a->address, b->address) ?: COMPARE(!b->file, !a->file) ?: COMPARE(a, b);
}

void line_table_read(const struct elf_file *elf, const char *section_name,
                     struct line_table *table) {
    *table = (struct line_table){0};
    const struct elf_section *section = elf_section_named(elf, section_name);
    struct reader r = {table, section->bytes};
    if (section->bytes.size)
        read_relocations(&r, elf, (size_t)(section - elf->sections.items));
    while (cursor_left(&r.cursor)) {
        uint64_t end = cursor_uint(&r.cursor, 4);
        end += r.cursor.offset;
        read_header(&r);
        start_sequence(&r);
        while (r.cursor.offset < end && cursor_left(&r.cursor))
            run_opcode(&r, (unsigned)cursor_uint(&r.cursor, 1));
    }
    EACH(row, &table->rows)
        vec_push(&table->by_address, row);
    vec_sort(&table->by_address, compare_rows);
    map_deinit(&r.relocations);
    vec_deinit(&r.folders);
    vec_deinit(&r.files);
}

void line_table_deinit(struct line_table *table) {
    arena_deinit(&table->arena);
    vec_deinit(&table->rows);
    vec_deinit(&table->by_address);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address) {
    size_t low = 0, high = table->by_address.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->by_address.items[middle]->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && table->by_address.items[low - 1]->file ? table->by_address.items[low - 1] : NULL;
}
