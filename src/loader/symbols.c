#include "loader/symbols.h"

#include "image/elf_file.h"

#include <sys/mman.h>

enum { VERSION_IS_HIDDEN = 0x8000 };

struct tables {
    Elf64_Sym *symbols;
    size_t count;
    const char *names;
    const Elf64_Half *versions;
    int protection;
};

static int protection_at(const struct elf_file *elf, uint64_t address) {
    Elf64_Phdr part;
    for (size_t i = 0; elf_segment(elf, i, &part); i++)
        if (part.p_type == PT_LOAD && address - part.p_vaddr < part.p_memsz)
            return PROT_READ | (part.p_flags & PF_W ? PROT_WRITE : 0) |
                   (part.p_flags & PF_X ? PROT_EXEC : 0);
    return PROT_NONE;
}

// Only the file says how many symbols there are.
static struct tables tables_of(const struct link_map *object) {
    struct tables tables = {0};
    struct elf_file elf = elf_file_open(object_path(object));
    EACH(section, &elf.sections) {
        const Elf64_Shdr *header = &section->header,
                         *names = &elf_section_at(&elf, header->sh_link)->header;
        void *mapped = (void *)(object->l_addr + header->sh_addr);
        if (header->sh_type == SHT_GNU_versym)
            tables.versions = mapped;
        if (header->sh_type == SHT_DYNSYM && names->sh_type == SHT_STRTAB)
            tables = (struct tables){mapped, header->sh_size / sizeof(Elf64_Sym),
                                     (const char *)(object->l_addr + names->sh_addr),
                                     tables.versions, protection_at(&elf, header->sh_addr)};
    }
    elf_file_close(&elf);
    return tables.protection ? tables : (struct tables){0};
}

void symbols_visit(const struct link_map *object, symbol_visitor *visit, void *context) {
    struct tables tables = tables_of(object);
    for (size_t i = 1; i < tables.count; i++)
        visit(&(struct symbol){tables.names + tables.symbols[i].st_name, object, &tables.symbols[i],
                               tables.versions && (tables.versions[i] & VERSION_IS_HIDDEN),
                               tables.protection},
              context);
}

bool object_needs(const struct link_map *object, const char *prefix) {
    const char *names = tables_of(object).names;
    for (const Elf64_Dyn *entry = object->l_ld; names && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            starts_with(path_basename(names + entry->d_un.d_val), prefix))
            return true;
    return false;
}

void symbol_replace(const struct symbol *symbol, Elf64_Sym entry) {
    size_t slack = (uintptr_t)symbol->entry % PAGE_BYTES;
    void *page = (char *)symbol->entry - slack;
    if (mprotect(page, slack + sizeof entry, symbol->protection | PROT_WRITE))
        return;
    *symbol->entry = entry;
    mprotect(page, slack + sizeof entry, symbol->protection);
}

void symbol_redirect(const struct symbol *symbol, const void *target) {
    Elf64_Sym entry = *symbol->entry;
    entry.st_value = (uintptr_t)target - symbol->object->l_addr;
    // The linker does not look further for a hidden symbol. Any section will do.
    if (!symbol_is_defined(symbol))
        entry = (Elf64_Sym){entry.st_name, ELF64_ST_INFO(STB_LOCAL, STT_FUNC), STV_HIDDEN, 1,
                            entry.st_value};
    if (target)
        symbol_replace(symbol, entry);
}
