// One line table leads from machine code to PTX lines and the other to source lines; joining them
// places the PTX statements that became machine code. The copy has a blank line where each .loc
// was, so the other statements share the place of those in the same paragraph.
#include "image/cubin.h"

#include "base/map.h"
#include "image/line_table.h"

#define PTX_SECTION ".nv_debug_ptx_txt"

enum { MAX_INLINING = 256 };

struct line {
    const char *text;
    const struct line_row *place;
};

struct recovery {
    const struct line_table *ptx_rows, *source_rows;
    struct cursor strings;
    // Of one unit:
    VEC(struct line) lines;
    VEC(const char *) files;
    struct text names; // the body of its .debug_str
    struct map has_name;
    struct text out;
};

bool is_cubin(const void *image, size_t size) {
    return size >= SELFMAG && starts_with(image, ELFMAG);
}

size_t cubin_size(const void *cubin, size_t limit) {
    struct cursor cursor = cursor_over(cubin, limit);
    Elf64_Ehdr header;
    const void *bytes = cursor_bytes(&cursor, sizeof header);
    if (!bytes)
        return 0;
    memcpy(&header, bytes, sizeof header);
    size_t size = MAX(header.e_phoff + (size_t)header.e_phnum * header.e_phentsize, sizeof header);
    cursor_seek(&cursor, header.e_shoff);
    for (unsigned i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section;
        if (!(bytes = cursor_bytes(&cursor, sizeof section)))
            return 0;
        memcpy(&section, bytes, sizeof section);
        // Some of NVIDIA's own types of section have a size but no contents, as SHT_NOBITS does.
        if (section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC)
            size = MAX(size, section.sh_offset + section.sh_size);
    }
    size = MAX(size, cursor.offset);
    return size <= limit && !cursor.overrun ? size : 0;
}

static size_t file_number(struct recovery *r, const char *path) {
    for (size_t i = 0; i < r->files.count; i++)
        if (r->files.items[i] == path || !strcmp(r->files.items[i], path))
            return i + 1;
    vec_push(&r->files, path);
    return r->files.count;
}

static void add_name(struct recovery *r, uint64_t offset) {
    void **has_name = map_place(&r->has_name, &offset, sizeof offset);
    if (*has_name)
        return;
    *has_name = r;
    struct cursor strings = r->strings;
    cursor_seek(&strings, offset);
    text_printf(&r->names, "$L__inlined%lu:\n.b8 ", offset);
    for (const char *at = cursor_string(&strings); *at; at++)
        text_printf(&r->names, "%u,", (uint8_t)*at);
    text_add(&r->names, "0\n");
}

// Calls come first, since `inlined_at` refers to an earlier .loc.
static void write_place(struct recovery *r, const struct line_row *place, unsigned depth) {
    const struct line_row *call = place->caller && depth < MAX_INLINING
                                      ? &r->source_rows->rows.items[place->caller - 1]
                                      : NULL;
    if (call)
        write_place(r, call, depth + 1);
    text_printf(&r->out, ".loc %zu %u 0", file_number(r, place->file), place->line);
    if (call) {
        add_name(r, place->function_name);
        text_printf(&r->out, ", function_name $L__inlined%lu, inlined_at %zu %u 0",
                    place->function_name, file_number(r, call->file), call->line);
    }
    text_add(&r->out, "\n");
}

// Labels, declarations and the later lines of a call may have machine code too, but are no place
// for a .loc. An instruction's line starts with a guard or an opcode, where a statement may start.
static bool starts_instruction(const struct recovery *r, const struct line *line) {
    const char *text = line->text;
    if (*text != '@' && (*text < 'a' || *text > 'z'))
        return false;
    while (line-- > r->lines.items) {
        const char *end = strstr(line->text, "//") ?: strchr(line->text, '\0');
        while (end > line->text && (end[-1] == ' ' || end[-1] == '\t' || end[-1] == '\r'))
            end--;
        if (end > line->text)
            return strchr(";:{}", end[-1]);
    }
    return false;
}

static void place_lines(struct recovery *r, const char *section_name) {
    EACH(row, &r->ptx_rows->rows) {
        // Only a cubin that is to be linked names its sections apart.
        if (!row->file || row->line - 1 >= r->lines.count ||
            (strcmp(section_name, PTX_SECTION) != 0 && strcmp(row->file, section_name) != 0))
            continue;
        struct line *line = &r->lines.items[row->line - 1];
        const struct line_row *place = line_table_find(r->source_rows, row->address);
        if (!line->place && place && *place->file)
            line->place = place;
    }
}

static const struct line_row *next_place_in_paragraph(const struct recovery *r,
                                                      const struct line *line) {
    for (; line <= vec_last(&r->lines) && *line->text; line++)
        if (line->place)
            return line->place;
    return NULL;
}

static void write_lines(struct recovery *r) {
    const struct line_row *current = NULL;
    bool is_new_paragraph = true;
    EACH(line, &r->lines) {
        const char *text = line->text;
        if (starts_with(text, ".section")) // the debug sections come last, and have been emptied
            break;
        is_new_paragraph |= !*text;
        if (starts_instruction(r, line)) {
            const struct line_row *place =
                is_new_paragraph ? next_place_in_paragraph(r, line) : line->place;
            if (place && place != current)
                write_place(r, current = place, 0);
            is_new_paragraph = false;
        }
        // Without its DWARF, the text no longer assembles for the target `debug`.
        const char *debug = starts_with(text, ".target") ? strstr(text, ", debug") : NULL;
        text_append(&r->out, text, debug ? (size_t)(debug - text) : strlen(text));
        text_add(&r->out, "\n");
    }
}

static void write_files_and_names(struct recovery *r) {
    for (size_t i = 0; i < r->files.count; i++) {
        text_printf(&r->out, ".file %zu \"", i + 1);
        for (const char *at = r->files.items[i]; *at; at++)
            text_printf(&r->out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
        text_add(&r->out, "\"\n");
    }
    if (r->names.length)
        text_printf(&r->out, ".section .debug_str\n{\n%s}\n", r->names.bytes);
}

static struct text recover_unit(struct recovery r, const char *section_name, struct cursor copy) {
    // A section is named by its text, so that of a unit which was linked twice holds it twice.
    for (unsigned versions = 0; cursor_left(&copy);) {
        const char *text = cursor_string(&copy);
        text += strspn(text, " \t\r");
        if ((versions += starts_with(text, ".version")) > 1)
            break;
        vec_push(&r.lines, (struct line){text, NULL});
    }
    place_lines(&r, section_name);
    write_lines(&r);
    write_files_and_names(&r);
    vec_deinit(&r.lines);
    vec_deinit(&r.files);
    text_deinit(&r.names);
    map_deinit(&r.has_name);
    return r.out;
}

void cubin_recover_ptx(const void *cubin, size_t size, text_list *units) {
    if (!memmem(cubin, size, PTX_SECTION, strlen(PTX_SECTION)))
        return;
    struct elf_file elf = elf_file_over(cubin, size);
    struct line_table ptx_rows, source_rows;
    line_table_read(&elf, ".nv_debug_line_sass", &ptx_rows);
    line_table_read(&elf, ".debug_line", &source_rows);
    struct recovery r = {&ptx_rows, &source_rows, elf_section_named(&elf, ".debug_str")->bytes};
    EACH(section, &elf.sections)
        if (starts_with(section->name, PTX_SECTION))
            vec_push(units, recover_unit(r, section->name, section->bytes));
    line_table_deinit(&ptx_rows);
    line_table_deinit(&source_rows);
    elf_file_close(&elf);
}
