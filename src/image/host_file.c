#include "image/host_file.h"

#include "image/elf_file.h"

void visit_functions(const char *path, uint32_t table_type, function_visitor *visit,
                     void *context) {
    struct elf_file file = elf_file_open(path);
    EACH(table, &file.sections) {
        Elf64_Sym symbol;
        const char *name = NULL;
        for (size_t i = 0;
             table->header.sh_type == table_type && (name = elf_symbol(&file, table, i, &symbol));
             i++)
            if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
                visit(name, symbol.st_value, symbol.st_size, context);
    }
    elf_file_close(&file);
}

bool is_for_other_processor(const char *path) {
    struct elf_file file = elf_file_open(path);
    unsigned class = file.header.e_ident[EI_CLASS];
    bool is_other = class && (class != ELFCLASS64 || file.header.e_machine != EM_X86_64);
    elf_file_close(&file);
    return is_other;
}
