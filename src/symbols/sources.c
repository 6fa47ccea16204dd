#include "symbols/sources.h"

#include <dwarf.h>

// nvcc gives the host compiler tmpxft_NUMBER_NUMBER-NUMBER_STEM.cudafe1.cpp.
#define CUDA_SUFFIX ".cudafe1.cpp"

static bool is_users(const char *name) {
    static const char *const PREFIXES[] = {
        "crtstuff.c",
        "link.stub",
        "cuda_runtime_api.cpp",
        "cudart_",
        "tools_runtime_",
        "generated_cuda",
        "generated_error_",
        "runtime_error_table.cpp",
        "cuos",
        "<artificial>",
        "abi-note.c",
        "elf-init.c",
        "init.c",
        "atexit.c",
        "start.S",
        "libgcc2.c",
    };
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (starts_with(name, PREFIXES[i]))
            return false;
    return extension && strcmp(extension, ".o") != 0 && !strstr(name, "cuda_device_runtime");
}

static struct binary_source source_named(struct arena *arena, const char *name) {
    const char *end = strstr(name, CUDA_SUFFIX), *dash = strchr(name, '-');
    if (!end)
        return (struct binary_source){name};
    if (starts_with(name, "tmpxft_") && dash && strchrnul(dash, '_') < end)
        name = strchr(dash, '_') + 1;
    return (struct binary_source){arena_printf(arena, "%.*s.cu", (int)(end - name), name), NULL,
                                  true};
}

// The unit of a CUDA file has the temporary's name, and the real one is among those of its lines.
static const char *original_of(Dwarf_Die *unit, const char *name) {
    Dwarf_Files *files = NULL;
    size_t count = 0, stem = strlen(name) - strlen("cu");
    const char *found = NULL;
    if (dwarf_getsrcfiles(unit, &files, &count))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const char *path = dwarf_filesrc(files, i, NULL, NULL) ?: "", *base = path_basename(path);
        if (!strcmp(base, name))
            return path;
        if (!strncmp(base, name, stem) && base[stem] == 'c' && !strchr(base + stem, '.') &&
            strcmp(base + stem, "cuh") != 0)
            found = path;
    }
    return found;
}

static void locate(struct binary *binary, Dwarf_Die *unit, struct binary_source *source) {
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    const char *path =
        source->is_cuda ? original_of(unit, source->name) ?: source->name : dwarf_diename(unit);
    source->path =
        *path == '/' || !directory ? path : arena_printf(&binary->arena, "%s/%s", directory, path);
    source->name = path_basename(source->path);
}

struct place {
    size_t index;
    struct place *next;
};

static void read_symbols(struct binary *binary, binary_source_list *sources, struct map *places) {
    bool is_in_source = false;
    for (int i = 1, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        GElf_Sym symbol = {0};
        GElf_Addr address = 0;
        const char *name =
            dwfl_module_getsym_info(binary->module, i, &symbol, &address, NULL, NULL, NULL) ?: "";
        if (is_in_source && !strcmp(name, "fatbinData"))
            vec_last(sources)->fatbin_address = address;
        if (GELF_ST_TYPE(symbol.st_info) != STT_FILE ||
            !(is_in_source = is_users(path_basename(name))))
            continue;
        void **first = map_place_string(places, path_basename(name));
        *first = arena_copy(&places->keys, &(struct place){sources->count, *first},
                            sizeof(struct place));
        vec_push(sources, source_named(&binary->arena, path_basename(name)));
    }
}

void binary_sources(struct binary *binary, binary_source_list *sources) {
    struct map places = {0}; // by file name, the sources that have not been given a unit yet
    read_symbols(binary, sources, &places);
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(binary->module, unit, &bias));) {
        Dwarf_Die entry = *unit, split = {0};
        dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
        entry = dwarf_diename(unit) || !split.addr ? entry : split;
        const char *name = path_basename(dwarf_diename(&entry) ?: "");
        if (!is_users(name))
            continue;
        struct place **place = (struct place **)map_place_string(&places, name);
        if (!*place)
            vec_push(sources, source_named(&binary->arena, name));
        locate(binary, &entry, *place ? &sources->items[(*place)->index] : vec_last(sources));
        *place = *place ? (*place)->next : NULL;
    }
    map_deinit(&places);
}
