#include "image/host_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

Elf *open_elf(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    elf_version(EV_CURRENT);
    errno = 0;
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    alloc_check_errno();
    errno = elf ? 0 : errno ?: ENOEXEC;
    if (elf)
        elf_cntl(elf, ELF_C_FDDONE);
    close(descriptor);
    return elf;
}

const char *name_of_section(Elf *elf, Elf_Scn *section) {
    GElf_Shdr header;
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) || !gelf_getshdr(section, &header))
        return "";
    return elf_strptr(elf, names, header.sh_name) ?: "";
}

Elf_Scn *section_named(Elf *elf, const char *name) {
    Elf_Scn *section = elf_nextscn(elf, NULL);
    while (section && strcmp(name_of_section(elf, section), name) != 0)
        section = elf_nextscn(elf, section);
    return section;
}

struct cursor section_bytes(Elf_Scn *section) {
    const Elf_Data *data = elf_rawdata(section, NULL);
    return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over("", 0);
}

void visit_functions(const char *path, uint32_t table_type, function_visitor *visit,
                     void *context) {
    Elf *elf = open_elf(path);
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header) || header.sh_type != table_type)
            continue;
        Elf_Data *symbols = elf_getdata(section, NULL);
        for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
                visit(name, symbol.st_value, symbol.st_size, context);
        }
    }
    elf_end(elf);
}

bool is_for_other_processor(const char *path) {
    Elf *elf = open_elf(path);
    GElf_Ehdr header;
    bool is_other = elf && gelf_getehdr(elf, &header) &&
                    (header.e_machine != EM_X86_64 || gelf_getclass(elf) != ELFCLASS64);
    elf_end(elf);
    return is_other;
}
