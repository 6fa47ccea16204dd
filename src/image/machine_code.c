#include "image/machine_code.h"

#include "image/host_file.h"

#include <gelf.h>

#define SHARED_SECTION ".nv.shared."

// An attribute in .nv.info has a format, a name, and two bytes that in this format count the rest.
enum { SIZED_FORMAT = 4, FRAME_SIZE = 0x11, LEAST_STACK_SIZE = 0x12, REGISTER_COUNT = 0x2f };

// A function that lies within a kernel's code is named $kernel$function.
static struct machine_function *function_named(struct machine_code *code, const char *name) {
    void **place =
        map_place_string(&code->functions, name[0] == '$' ? strrchr(name, '$') + 1 : name);
    return *place ?: (*place = ARENA_NEW(&code->functions.keys, struct machine_function));
}

static const char *symbol_at(Elf *elf, Elf_Scn *table, uint64_t index, GElf_Sym *symbol) {
    GElf_Shdr header;
    return index <= INT32_MAX && gelf_getshdr(table, &header) &&
                   gelf_getsym(elf_getdata(table, NULL), (int)index, symbol)
               ? elf_strptr(elf, header.sh_link, symbol->st_name)
               : NULL;
}

static void read_attributes(Elf *elf, Elf_Scn *symbols, struct machine_code *code) {
    for (struct cursor info = section_bytes(section_named(elf, ".nv.info")); cursor_left(&info);) {
        uint64_t format = cursor_uint(&info, 1), attribute = cursor_uint(&info, 1),
                 size = cursor_uint(&info, 2);
        const void *bytes = format == SIZED_FORMAT ? cursor_bytes(&info, size) : NULL;
        struct cursor body = cursor_over(bytes, bytes ? size : 0);
        GElf_Sym symbol;
        const char *name = symbol_at(elf, symbols, cursor_uint(&body, 4), &symbol);
        uint32_t value = (uint32_t)cursor_uint(&body, 4);
        if (info.overrun)
            return;
        if (!name || body.overrun || value == UINT32_MAX)
            continue;
        struct machine_function *function = function_named(code, name);
        if (attribute == REGISTER_COUNT)
            function->registers = value;
        else if (attribute == LEAST_STACK_SIZE)
            function->stack_bytes = value;
        else if (attribute == FRAME_SIZE) // of several copies, the smallest
            function->frame_bytes = MIN(function->frame_bytes ?: value, value);
    }
}

static void read_variables(Elf *elf, Elf_Scn *symbols, struct machine_code *code) {
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = name_of_section(elf, section);
        if (starts_with(name, SHARED_SECTION) && gelf_getshdr(section, &header))
            function_named(code, name + strlen(SHARED_SECTION))->shared_bytes = header.sh_size;
    }
    const char *name = NULL;
    for (uint64_t i = 1; (name = symbol_at(elf, symbols, i, &symbol)); i++) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_SECTION || !symbol.st_size)
            continue;
        const char *section = name_of_section(elf, elf_getscn(elf, symbol.st_shndx));
        if (starts_with(section, SHARED_SECTION))
            *map_place_string(&code->shared_offsets, name) = (void *)(symbol.st_value + 1);
        else if (starts_with(section, ".nv.global"))
            *map_place_string(&code->globals, name) = arena_printf(&code->globals.keys, "%s", name);
    }
}

void machine_code_read(const void *cubin, size_t size, struct machine_code *code) {
    // libelf wants memory that is aligned and that it may write to.
    char *bytes = memcpy(xmalloc(size), cubin, size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(bytes, size);
    Elf_Scn *symbols = section_named(elf, ".symtab");
    if (symbols) {
        read_attributes(elf, symbols, code);
        read_variables(elf, symbols, code);
    }
    elf_end(elf);
    free(bytes);
}

void machine_code_deinit(struct machine_code *code) {
    map_deinit(&code->functions);
    map_deinit(&code->shared_offsets);
    map_deinit(&code->globals);
}
