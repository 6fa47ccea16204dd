#include "symbols/binary.h"

#include <errno.h>
#include <sys/stat.h>

static Elf *elf_of(const struct binary *binary) {
    Dwarf_Addr bias = 0;
    return dwfl_module_getelf(binary->module, &bias);
}

static void read_segments(struct binary *binary) {
    GElf_Phdr segment;
    size_t count = 0;
    elf_getphdrnum(elf_of(binary), &count);
    for (int i = 0; i < (int)count && gelf_getphdr(elf_of(binary), i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            vec_push(&binary->code, segment);
    dwfl_module_info(binary->module, NULL, &binary->lowest_address, NULL, NULL, NULL, NULL, NULL);
}

// The standard search ends by loading debuginfod's client, which takes longer than a small run.
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found) {
    bool may_find_more = link || getenv("DEBUGINFOD_URLS");
    return (may_find_more ? dwfl_standard_find_debuginfo : dwfl_build_id_find_debuginfo)(
        module, data, name, base, file, link, checksum, found);
}

struct binary *binary_open(const char *path, const char *debug_folders) {
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return NULL;
    struct binary *binary = NEW(struct binary);
    binary->path = arena_strdup(&binary->arena, path);
    binary->debug_path =
        arena_printf(&binary->arena, ":.debug:/usr/lib/debug:%s", debug_folders ?: "");
    binary->callbacks = (Dwfl_Callbacks){dwfl_build_id_find_elf, find_debug_file,
                                         dwfl_offline_section_address, &binary->debug_path};
    errno = 0;
    binary->dwfl = dwfl_begin(&binary->callbacks);
    binary->module = dwfl_report_elf(binary->dwfl, path, path, -1, 0, true);
    dwfl_report_end(binary->dwfl, NULL, NULL);
    alloc_check_errno();
    if (!binary->module) {
        binary_close(binary);
        return NULL;
    }
    read_segments(binary);
    return binary;
}

void binary_close(struct binary *binary) {
    if (!binary)
        return;
    binary_close_units(binary);
    dwfl_end(binary->dwfl);
    vec_deinit(&binary->code);
    vec_deinit(&binary->functions);
    vec_deinit(&binary->exports);
    arena_deinit(&binary->arena);
    free(binary);
}

bool binary_is_code(const struct binary *binary, uint64_t address) {
    EACH(segment, &binary->code)
        if (address - segment->p_vaddr <= segment->p_memsz)
            return true;
    return false;
}

const uint8_t *binary_code(const struct binary *binary, uint64_t address, size_t size) {
    size_t file_size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(elf_of(binary), &file_size);
    EACH(segment, &binary->code) {
        uint64_t offset = address - segment->p_vaddr;
        bool is_whole = file && segment->p_filesz == segment->p_memsz &&
                        segment->p_offset <= file_size &&
                        segment->p_filesz <= file_size - segment->p_offset;
        if (is_whole && offset < segment->p_filesz && size <= segment->p_filesz - offset)
            return file + segment->p_offset + offset;
    }
    return NULL;
}

static struct binary_symbol *keep_symbol(struct binary *binary, const char *name, uint64_t address,
                                         const GElf_Sym *symbol) {
    int type = GELF_ST_TYPE(symbol->st_info);
    if (!name || !*name || symbol->st_shndx == SHN_UNDEF ||
        (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE))
        return NULL;
    if (strchr(name, '@'))
        name = arena_strndup(&binary->arena, name, strcspn(name, "@"));
    struct binary_symbol kept = {name, address, symbol->st_size};
    return arena_copy(&binary->arena, &kept, sizeof kept);
}

typedef VEC(struct binary_symbol *) symbol_list;

static int compare_addresses(const void *a, const void *b) {
    return COMPARE((*(struct binary_symbol *const *)a)->address,
                   (*(struct binary_symbol *const *)b)->address);
}

static uint64_t section_end(Elf *elf, GElf_Word index) {
    GElf_Shdr header;
    return gelf_getshdr(elf_getscn(elf, index), &header) ? header.sh_addr + header.sh_size : 0;
}

// Assembler functions often have no size. If no symbol is missing, each ends where the next starts.
static void add_sizeless(struct binary *binary, symbol_list *all, const symbol_list *sizeless) {
    vec_sort(all, compare_addresses);
    EACH(symbol, sizeless) {
        struct binary_symbol **next =
            bsearch(symbol, all->items, all->count, sizeof *symbol, compare_addresses);
        while (next < all->items + all->count && (*next)->address == (*symbol)->address)
            next++;
        if (next < all->items + all->count)
            (*symbol)->size = MIN((*symbol)->size, (*next)->address - (*symbol)->address);
        intervals_add(&binary->functions, (*symbol)->address, (*symbol)->address + (*symbol)->size,
                      *symbol);
    }
}

// Locals come first in the table, so of two aliases the public one wins.
static void read_functions(struct binary *binary) {
    symbol_list all = {0}, sizeless = {0};
    binary->is_stripped = true;
    for (int i = 1, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        GElf_Sym symbol = {0};
        GElf_Addr address = 0;
        GElf_Word section = 0;
        Elf *elf = NULL;
        const char *name =
            dwfl_module_getsym_info(binary->module, i, &symbol, &address, &section, &elf, NULL);
        struct binary_symbol *kept = keep_symbol(binary, name, address, &symbol);
        if (!kept)
            continue;
        vec_push(&all, kept);
        intervals_add(&binary->functions, address, address + kept->size, kept);
        binary->is_stripped &= GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
        if (!kept->size && binary_is_code(binary, address) && section_end(elf, section) > address) {
            kept->size = section_end(elf, section) - address;
            vec_push(&sizeless, kept);
        }
    }
    if (!binary->is_stripped)
        add_sizeless(binary, &all, &sizeless);
    intervals_seal(&binary->functions);
    binary->has_functions = true;
    vec_deinit(&all);
    vec_deinit(&sizeless);
}

const intervals *binary_functions(struct binary *binary) {
    if (!binary->has_functions)
        read_functions(binary);
    return &binary->functions;
}

const struct binary_symbol *binary_function_at(struct binary *binary, uint64_t address) {
    return intervals_find(binary_functions(binary), address);
}

static void read_exports(struct binary *binary) {
    Elf *elf = elf_of(binary);
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
            struct binary_symbol *kept = keep_symbol(
                binary, elf_strptr(elf, header.sh_link, symbol.st_name), symbol.st_value, &symbol);
            if (kept)
                intervals_add(&binary->exports, kept->address, UINT64_MAX, kept);
        }
    }
    intervals_seal(&binary->exports);
    binary->has_exports = true;
}

const struct binary_symbol *binary_export_before(struct binary *binary, uint64_t address) {
    if (!binary->has_exports)
        read_exports(binary);
    return intervals_find(&binary->exports, address);
}
