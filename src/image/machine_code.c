#include "image/machine_code.h"

#include "base/text.h"
#include "image/elf_file.h"

#define SHARED_SECTION ".nv.shared."

// An attribute in .nv.info has a format, a name, and two bytes that in this format count the rest.
enum { SIZED_FORMAT = 4, FRAME_SIZE = 0x11, LEAST_STACK_SIZE = 0x12, REGISTER_COUNT = 0x2f };

// A function that lies within a kernel's code is named $kernel$function.
static struct machine_function *function_named(struct machine_code *code, const char *name) {
    void **place =
        map_place_string(&code->functions, name[0] == '$' ? strrchr(name, '$') + 1 : name);
    return *place ?: (*place = ARENA_NEW(&code->functions.keys, struct machine_function));
}

static void read_attributes(const struct elf_file *elf, const struct elf_section *symbols,
                            struct machine_code *code) {
    for (struct cursor info = elf_section_named(elf, ".nv.info")->bytes; cursor_left(&info);) {
        uint64_t format = cursor_uint(&info, 1), attribute = cursor_uint(&info, 1),
                 size = cursor_uint(&info, 2);
        const void *bytes = format == SIZED_FORMAT ? cursor_bytes(&info, size) : NULL;
        struct cursor body = cursor_over(bytes, bytes ? size : 0);
        Elf64_Sym symbol;
        const char *name = elf_symbol(elf, symbols, cursor_uint(&body, 4), &symbol);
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

static void read_variables(const struct elf_file *elf, const struct elf_section *symbols,
                           struct machine_code *code) {
    EACH(section, &elf->sections)
        if (starts_with(section->name, SHARED_SECTION))
            function_named(code, section->name + strlen(SHARED_SECTION))->shared_bytes =
                section->header.sh_size;
    Elf64_Sym symbol;
    const char *name = NULL;
    for (uint64_t i = 1; (name = elf_symbol(elf, symbols, i, &symbol)); i++) {
        if (ELF64_ST_TYPE(symbol.st_info) == STT_SECTION || !symbol.st_size)
            continue;
        const char *section = elf_section_at(elf, symbol.st_shndx)->name;
        if (starts_with(section, SHARED_SECTION))
            *map_place_string(&code->shared_offsets, name) = (void *)(symbol.st_value + 1);
        else if (starts_with(section, ".nv.global"))
            *map_place_string(&code->globals, name) = arena_printf(&code->globals.keys, "%s", name);
    }
}

void machine_code_read(const void *cubin, size_t size, struct machine_code *code) {
    struct elf_file elf = elf_file_over(cubin, size);
    const struct elf_section *symbols = elf_section_named(&elf, ".symtab");
    read_attributes(&elf, symbols, code);
    read_variables(&elf, symbols, code);
    elf_file_close(&elf);
}

void machine_code_deinit(struct machine_code *code) {
    map_deinit(&code->functions);
    map_deinit(&code->shared_offsets);
    map_deinit(&code->globals);
}
