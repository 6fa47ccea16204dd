// What one fatbin says of its source file and its kernels.
#include "cli/doctor/doctor.h"
#include "image/elf_file.h"
#include "image/image.h"
#include "ptx/module.h"
#include "symbols/demangle.h"

enum { STO_CUDA_ENTRY = 0x10 };

static const struct fatbin_entry *newest(const fatbin_entries *entries, enum fatbin_kind kind) {
    const struct fatbin_entry *best = NULL;
    EACH(entry, entries)
        if (entry->kind == kind && (!best || entry->architecture > best->architecture))
            best = entry;
    return best;
}

static void read_cubin_kernels(struct arena *arena, const struct fatbin_entry *entry,
                               struct source_facts *source) {
    struct text cubin = {0};
    err_destroy(fatbin_unpack(entry, &cubin));
    struct elf_file elf = elf_file_over(cubin.bytes, cubin.length);
    const struct elf_section *table = elf_section_named(&elf, ".symtab");
    const char *name = NULL;
    Elf64_Sym symbol;
    for (size_t i = 0; (name = elf_symbol(&elf, table, i, &symbol)); i++)
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_other & STO_CUDA_ENTRY &&
            symbol.st_shndx)
            vec_push(&source->kernels, (struct kernel_facts){demangle_function(arena, name)});
    elf_file_close(&elf);
    text_deinit(&cubin);
}

static struct kernel_facts describe_kernel(struct arena *arena, const struct ptx_module *module,
                                           const struct ptx_function *function) {
    struct kernel_facts kernel = {demangle_function(arena, function->name)};
    EACH(insn, &function->insns) {
        const struct ptx_location *place = insn->location;
        while (place && place->caller)
            place = place->caller;
        if (place && place->line) {
            kernel.file = arena_strdup(arena, ptx_file_path(module, place->file));
            kernel.line = place->line;
            break;
        }
    }
    return kernel;
}

// Returns whether it defines any function.
static bool read_unit(struct arena *arena, const struct text *unit, struct source_facts *source) {
    struct ptx_module *module = NULL;
    struct err *err = ptx_parse(text_string(unit), unit->length, &module);
    if (err) {
        source->trouble = arena_strdup(arena, err->text);
        err_destroy(err);
        return true;
    }
    bool has_code = false;
    source->has_lines |= module->files.count > 0;
    source->has_variables |= map_get_string(&module->sections, ".debug_info") != NULL;
    EACH(file, &module->files)
        if (!source->path && source->name &&
            !strcmp(path_basename(file->path), path_basename(source->name)))
            source->path = arena_strdup(arena, file->path);
    EACH(function, &module->functions) {
        has_code |= (*function)->has_body;
        if ((*function)->is_kernel && (*function)->has_body)
            vec_push(&source->kernels, describe_kernel(arena, module, *function));
    }
    ptx_module_destroy(module);
    return has_code;
}

static void read_architectures(struct arena *arena, const fatbin_entries *entries,
                               struct source_facts *source) {
    EACH(entry, entries) {
        const char *name =
            arena_printf(arena, "%s_%u%.1s", entry->kind == FATBIN_LTO ? "lto" : "sm",
                         entry->architecture, &entry->variant);
        vec_push(entry->kind == FATBIN_PTX ? &source->ptx_architectures
                                           : &source->machine_architectures,
                 name);
        source->newest_architecture = MAX(source->newest_architecture, entry->architecture);
        source->was_built_for_debugging |= entry->is_debug;
        if (!source->name && entry->source_length)
            source->name = path_basename(arena_strndup(arena, entry->source, entry->source_length));
    }
}

bool examine_fatbin(struct arena *arena, const void *fatbin, struct source_facts *source) {
    fatbin_entries entries = {0};
    struct err *err = fatbin_read(fatbin, IMAGE_SIZE_UNKNOWN, &entries);
    read_architectures(arena, &entries, source);
    const struct fatbin_entry *text = newest(&entries, FATBIN_PTX),
                              *cubin = newest(&entries, FATBIN_CUBIN);
    struct image_ptx ptx = {0};
    err = err
              ?: image_extract_ptx(fatbin, IMAGE_SIZE_UNKNOWN,
                                   text ? text->architecture : source->newest_architecture, &ptx);
    if (err && err->code != ERR_UNSUPPORTED)
        source->trouble = arena_strdup(arena, err->text);
    source->has_ptx = ptx.units.count;
    source->is_ptx_recovered = ptx.is_recovered;
    source->is_ptx_behind = text && cubin && cubin->architecture > text->architecture;
    bool has_code = source->trouble || (err && newest(&entries, FATBIN_LTO));
    EACH(unit, &ptx.units)
        has_code |= read_unit(arena, unit, source);
    if (cubin && !ptx.uses_device_runtime && (!ptx.units.count || source->trouble))
        read_cubin_kernels(arena, cubin, source);
    source->has_device_code = has_code || source->kernels.count;
    err_destroy(err);
    image_ptx_deinit(&ptx);
    vec_deinit(&entries);
    return source->has_device_code;
}
