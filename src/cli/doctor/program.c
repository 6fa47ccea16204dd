// Joins what a file's host code and device code say of each source file.
#include "base/libraries.h"
#include "cli/doctor/doctor.h"
#include "image/host_file.h"
#include "symbols/sources.h"

#include <errno.h>
#include <unistd.h>

#define DYNAMIC_LINKER "/lib64/ld-linux-x86-64.so.2"

static bool needs_library(const struct elf_file *elf, const char *prefix) {
    const struct elf_section *table = elf_section_named(elf, ".dynamic");
    Elf64_Dyn entry;
    for (size_t i = 0; elf_entry(table->bytes, i, &entry, sizeof entry); i++)
        if (entry.d_tag == DT_NEEDED &&
            starts_with(elf_string(elf, table, entry.d_un.d_val), prefix))
            return true;
    return false;
}

static uint64_t address_of(const struct elf_file *elf, const void *fatbin) {
    static const char *const SECTIONS[] = {".nv_fatbin", "__nv_relfatbin"};
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        const struct elf_section *section = elf_section_named(elf, SECTIONS[i]);
        uint64_t offset = (uintptr_t)fatbin - (uintptr_t)section->bytes.data;
        if (offset < section->bytes.size)
            return section->header.sh_addr + offset;
    }
    return 0;
}

static struct source_facts from_host(struct arena *arena, const struct binary_source *host) {
    return (struct source_facts){arena_strdup(arena, host->name), arena_strdup(arena, host->path),
                                 host->path != NULL};
}

// By its symbol if the file has one; an object file has only one source.
static struct binary_source *host_of(const binary_source_list *hosts, uint64_t address,
                                     const char *name) {
    EACH(host, hosts)
        if (host->is_cuda && address && host->fatbin_address == address)
            return host;
    EACH(host, hosts)
        if (host->is_cuda && (hosts->count == 1 || (name && !strcmp(host->name, name))))
            return host;
    return NULL;
}

static void source_deinit(struct source_facts *source) {
    vec_deinit(&source->ptx_architectures);
    vec_deinit(&source->machine_architectures);
    vec_deinit(&source->kernels);
}

static void add_fatbin(struct arena *arena, struct module_facts *module, const struct elf_file *elf,
                       const binary_source_list *hosts, const void *fatbin) {
    uint64_t address = address_of(elf, fatbin);
    struct binary_source *host = host_of(hosts, address, NULL);
    struct source_facts source = host ? from_host(arena, host) : (struct source_facts){0};
    if (!examine_fatbin(arena, fatbin, &source)) {
        source_deinit(&source);
        return;
    }
    if ((host = host ?: host_of(hosts, address, source.name))) {
        source.has_host_debug = host->path;
        *host = (struct binary_source){0};
    }
    source.path = source.path ?: source.kernels.count ? source.kernels.items->file : NULL;
    source.name = source.name
                      ?: source.path
                         ? path_basename(source.path)
                         : arena_printf(arena, "(source %zu)", module->sources.count + 1);
    vec_push(&module->sources, source);
}

// The linker's output only repeats its parts, unless they hold no code that we can read.
static void add_device_code(struct arena *arena, struct module_facts *module,
                            const struct device_file *file, const binary_source_list *hosts) {
    struct map seen = {0};
    EACH(image, &file->images) {
        size_t first = module->sources.count;
        for (size_t i = image->fatbins.count > 1; i < image->fatbins.count; i++) {
            void **was_seen = map_place(&seen, &image->fatbins.items[i], sizeof(void *));
            if (!*was_seen)
                add_fatbin(arena, module, &file->elf, hosts, image->fatbins.items[i]);
            *was_seen = &seen;
        }
        bool is_opaque = image->fatbins.count > 1 && module->sources.count > first;
        for (size_t i = first; i < module->sources.count; i++)
            is_opaque &=
                !module->sources.items[i].has_ptx && !module->sources.items[i].kernels.count;
        if (!is_opaque)
            continue;
        while (module->sources.count > first)
            source_deinit(&vec_pop(&module->sources));
        struct source_facts linked = {"(linked with -dlto)"};
        EACH(source, hosts)
            linked.has_host_debug |= source->path != NULL;
        examine_fatbin(arena, image->fatbins.items[0], &linked);
        vec_push(&module->sources, linked);
    }
    map_deinit(&seen);
}

static enum presence debug_of_main(struct binary *binary) {
    enum presence presence = UNKNOWN;
    symbol_frames frames = {0};
    EACH(function, binary_functions(binary)) {
        if (strcmp(((struct binary_symbol *)function->value)->name, "main") != 0)
            continue;
        binary_symbolize(binary, function->low, &frames);
        presence = vec_last(&frames)->file ? PRESENT : ABSENT;
    }
    vec_deinit(&frames);
    return presence;
}

static void examine_file(struct examination *e, const char *path, const struct device_file *file) {
    const struct elf_file *elf = &file->elf;
    struct module_facts module = {path, .is_nvidias = is_nvidia_library(path)};
    struct binary *binary = module.is_nvidias ? NULL : binary_open(path, NULL);
    binary_source_list hosts = {0};
    if (binary) {
        binary_sources(binary, &hosts);
        module.main_debug = debug_of_main(binary);
        if (!module.main_debug && elf_has_section(elf, ".interp"))
            module.main_debug = ABSENT;
    }
    if (!module.is_nvidias)
        add_device_code(&e->arena, &module, file, &hosts);
    EACH(host, &hosts)
        if (host->name)
            vec_push(&module.sources, from_host(&e->arena, host));
    EACH(source, &module.sources)
        source->is_found = source->path && !access(source->path, R_OK);
    module.has_stripped_runtime = !module.is_nvidias && elf_has_section(elf, ".nvFatBinSegment") &&
                                  !elf_has_section(elf, ".symtab") &&
                                  !needs_library(elf, "libcudart.");
    module.is_static =
        elf_has_section(elf, ".init") && !needs_library(elf, "") && module.main_debug;
    vec_push(&e->modules, module);
    vec_deinit(&hosts);
    binary_close(binary);
}

// As ldd does: the dynamic linker maps the libraries and runs none of their code.
static void examine_libraries(struct examination *e, const char *path) {
    char *whole = realpath(path, NULL);
    char *rest = whole ? tool_output(&e->arena, (const char *[]){DYNAMIC_LINKER, whole, NULL},
                                     "LD_TRACE_LOADED_OBJECTS=1")
                       : NULL;
    free(whole);
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *arrow = strstr(line, " => "), *address = strstr(line, " (0x");
        line += strspn(line, "\t");
        if (arrow || address)
            *(address ?: arrow) = '\0';
        // warpcheck brings its own driver and runtime.
        if (arrow && !address && !starts_with(line, "libcuda.") && !starts_with(line, "libcudart."))
            vec_push(&e->missing_libraries, line);
        const char *library = arrow ? arrow + strlen(" => ") : line;
        struct device_file file = {0};
        if (address && strchr(library, '/'))
            err_destroy(device_file_open(library, &file));
        if (file.images.count && !starts_with(path_basename(library), "libcuda."))
            examine_file(e, library, &file);
        device_file_close(&file);
    }
}

struct err *examine_program(struct examination *e, const char *path) {
    struct device_file file;
    if (access(path, R_OK))
        return err_create(ERR_OS, "cannot read %s: %s", path, strerror(errno));
    struct err *err = device_file_open(path, &file), *cause = err;
    if (cause)
        err = err_create(cause->code, "cannot examine %s: %s", path, cause->text);
    else if (!file.elf.header.e_type || is_for_other_processor(path))
        err = err_create(ERR_UNSUPPORTED,
                         "%s is not an x86-64 program, shared library or object file; if it "
                         "is a script or an archive, name the program or library that it uses",
                         path);
    if (!err)
        examine_file(e, path, &file);
    if (!err && needs_library(&file.elf, ""))
        examine_libraries(e, path);
    err_destroy(cause);
    device_file_close(&file);
    return err;
}

void examination_deinit(struct examination *e) {
    EACH(module, &e->modules) {
        EACH(source, &module->sources)
            source_deinit(source);
        vec_deinit(&module->sources);
    }
    EACH(lack, &e->lacks)
        vec_deinit(&lack->subjects);
    vec_deinit(&e->lacks);
    vec_deinit(&e->modules);
    vec_deinit(&e->missing_libraries);
    vec_deinit(&e->machine.gpus);
    arena_deinit(&e->arena);
}
