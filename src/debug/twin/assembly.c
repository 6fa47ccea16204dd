// Writes a twin as assembler text.
#include "base/mangling.h"
#include "debug/twin/sections.h"

#include <dwarf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static void write_summary(const struct twin *twin, FILE *out) {
    fprintf(out, "# twin %" PRIu64 " %" PRIu64 "\n", twin->address, twin->size);
    EACH(each, &twin->order) {
        const struct outline *outline = *each;
        const char *detail = outline->subprogram     ? "variables"
                             : outline->heading.line ? "lines"
                                                     : "nothing";
        fprintf(out, "# %s %" PRIu64 " %s %s\n",
                outline->function->is_kernel ? "kernel" : "function", outline->address, detail,
                without_static_prefix(outline->function->name));
    }
}

static void write_files(const struct twin *twin, FILE *out) {
    unsigned number = 0;
    EACH(unit, &twin->ptx->units) {
        EACH(file, &(*unit)->files) {
            fprintf(out, ".file %u \"", ++number);
            for (const char *c = *file->path ? file->path : "?"; *c; c++)
                fprintf(out, *c < ' ' || *c == '"' || *c == '\\' ? "\\%03o" : "%c", (uint8_t)*c);
            fputs("\"\n", out);
        }
    }
}

static void write_bytes(const void *bytes, size_t size, FILE *out) {
    for (size_t i = 0; i < size; i++)
        fprintf(out, "%s%u", i ? "," : "", ((const uint8_t *)bytes)[i]);
    fputc('\n', out);
}

static void write_unwind_rules(FILE *out) {
    enum { RBX = 3, RBP = 6, RSP = 7, R12 = 12, R13, R14, R15, RIP };
    enum { AT_RECORD = DW_OP_breg0 + RECORD_REGISTER };
    static const uint8_t IN_HOST_FRAME_ORDER[] = {RIP, RSP, RBX, RBP, R12, R13, R14, R15};
    struct text rules = {0};
    text_append(&rules,
                (uint8_t[]){DW_CFA_def_cfa_expression, 3, AT_RECORD,
                            offsetof(struct record, identity), DW_OP_deref, DW_CFA_expression,
                            RECORD_REGISTER, 2, AT_RECORD, offsetof(struct record, caller)},
                10);
    for (size_t i = 0; i < COUNT_OF(IN_HOST_FRAME_ORDER); i++) {
        size_t offset = offsetof(struct record, returns_to) + i * sizeof(uint64_t);
        // The offset is a signed LEB128, padded to two bytes.
        text_append(&rules,
                    (uint8_t[]){DW_CFA_expression, IN_HOST_FRAME_ORDER[i], 3, AT_RECORD,
                                (uint8_t)(offset | 0x80), (uint8_t)(offset >> 7)},
                    6);
    }
    fputs(".cfi_sections .debug_frame\n.cfi_startproc\n.cfi_escape ", out);
    write_bytes(rules.bytes, rules.length, out);
    text_deinit(&rules);
}

// A stub's last bytes are written with the next, which may be another function's. Its second row
// lets gdb show a thread that is inside a line as plainly as one at its start.
static void write_stub_macro(FILE *out) {
    static const uint8_t CODE[STUB_BYTES] = STUB_CODE;
    fprintf(out, ".skip %d\n.macro stub file line flag\n.byte ", STUB_BYTES - PROLOGUE_BYTES);
    write_bytes(CODE + STUB_BYTES - PROLOGUE_BYTES, PROLOGUE_BYTES, out);
    fputs(".if \\line\n.loc \\file \\line \\flag view -0\n.endif\n.byte ", out);
    write_bytes(CODE, STUB_INSIDE, out);
    fputs(".if \\line\n.loc \\file \\line view -0\n.endif\n.byte ", out);
    write_bytes(CODE + STUB_INSIDE, STUB_BYTES - STUB_INSIDE - PROLOGUE_BYTES, out);
    fputs(".endm\n", out);
}

static void write_function(const struct twin *twin, const struct outline *outline, FILE *out) {
    const struct ptx_function *function = outline->function;
    uint32_t heading_file = twin_file_number(twin, function->unit, outline->heading.file);
    if (heading_file)
        fprintf(out, ".loc %u %u view -0\n", heading_file, outline->heading.line);
    EACH(stub, &outline->stubs) {
        uint32_t file = twin_file_number(twin, function->unit, stub->file);
        fprintf(out, "stub %u %u%s\n", file, file ? stub->line : 0,
                stub == outline->stubs.items ? " prologue_end" : "");
    }
}

static void write_section(const char *name, const struct text *section, FILE *out) {
    fprintf(out, ".section %s\n", name);
    size_t done = 0;
    for (uint64_t word; done + sizeof word <= section->length; done += sizeof word) {
        memcpy(&word, section->bytes + done, sizeof word);
        fprintf(out, done % 256 ? ",%#" PRIx64 : "\n.quad %#" PRIx64, word);
    }
    fputs("\n.byte ", out);
    write_bytes(text_string(section) + done, section->length - done, out);
}

static void write_twin(const struct twin *twin, FILE *out) {
    write_summary(twin, out);
    write_files(twin, out);
    write_unwind_rules(out);
    write_stub_macro(out);
    EACH(outline, &twin->order)
        write_function(twin, *outline, out);
    fputs("nop\n.cfi_endproc\n", out);
    struct sections sections = {0};
    twin_describe(twin, &sections);
    write_section(".debug_info", &sections.info, out);
    write_section(".debug_abbrev", &sections.abbrev, out);
    write_section(".debug_loc", &sections.loc, out);
    fputs(".section .debug_line\n", out);
    sections_deinit(&sections);
}

struct err *twin_write(const struct twin *twin, const char *folder) {
    struct text path = {0};
    text_printf(&path, "%s/%016" PRIx64 ".s", folder, twin->key);
    FILE *out = fopen(path.bytes, "we");
    if (out)
        write_twin(twin, out);
    bool has_failed = !out || ferror(out);
    struct err *err = NULL;
    if ((out && fclose(out)) || has_failed)
        err = err_create(ERR_OS, "cannot write %s: %s; set TMPDIR to a folder with room",
                         path.bytes, strerror(errno));
    text_deinit(&path);
    return err;
}
