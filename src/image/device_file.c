#include "image/device_file.h"

#include "image/host_file.h"

#include <errno.h>

struct placed {
    const void *fatbin;
    uint64_t address;
};
typedef VEC(struct placed) placed_list;
typedef VEC(uint64_t) address_list;

static bool find_fatbins(Elf *elf, const char *section_name, placed_list *found) {
    Elf_Scn *section = section_named(elf, section_name);
    struct cursor cursor = section_bytes(section);
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return true;
    while (cursor_left(&cursor)) {
        const uint8_t *at = cursor.data + cursor.offset;
        size_t size = 1; // of padding
        if (is_fatbin(at, cursor_left(&cursor))) {
            if (!(size = fatbin_size(at, cursor_left(&cursor))))
                return false;
            vec_push(found, (struct placed){at, header.sh_addr + cursor.offset});
        }
        cursor_bytes(&cursor, size);
    }
    return true;
}

// In a position-independent file, some linkers leave a pointer's value only in its relocation.
static uint64_t relocated_pointer(Elf *elf, uint64_t address) {
    Elf_Data *data = elf_getdata(section_named(elf, ".rela.dyn"), NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++)
        if (relocation.r_offset == address)
            return (uint64_t)relocation.r_addend;
    return 0;
}

static void find_linker_outputs(Elf *elf, address_list *addresses) {
    Elf_Scn *section = section_named(elf, ".nvFatBinSegment");
    struct cursor cursor = section_bytes(section);
    GElf_Shdr header;
    while (cursor_left(&cursor) && gelf_getshdr(section, &header)) {
        if (cursor_uint(&cursor, 8) != ((uint64_t)WRAPPER_LINKED << 32 | WRAPPER_MAGIC))
            continue;
        uint64_t field = header.sh_addr + cursor.offset;
        vec_push(addresses, cursor_uint(&cursor, 8) ?: relocated_pointer(elf, field));
    }
}

// Whether the linker's output lists the part's source. Only -lineinfo and -G record those names,
// and without them any part may belong.
static bool may_be_part_of(const void *part, const void *output) {
    fatbin_entries parts = {0}, outputs = {0};
    err_destroy(fatbin_read(part, IMAGE_SIZE_UNKNOWN, &parts));
    err_destroy(fatbin_read(output, IMAGE_SIZE_UNKNOWN, &outputs));
    struct text name = {0}, names = {0};
    if (parts.count && outputs.count && parts.items->source_length &&
        outputs.items->source_length) {
        text_printf(&name, " %.*s ", (int)parts.items->source_length, parts.items->source);
        text_printf(&names, " %.*s ", (int)outputs.items->source_length, outputs.items->source);
    }
    bool may_be = strstr(text_string(&names), text_string(&name));
    text_deinit(&name);
    text_deinit(&names);
    vec_deinit(&parts);
    vec_deinit(&outputs);
    return may_be;
}

static struct device_image *add_image(struct device_file *file, const void *fatbin) {
    struct device_image image = {fatbin, IMAGE_SIZE_UNKNOWN};
    vec_push(&image.fatbins, fatbin);
    vec_push(&file->images, image);
    return vec_last(&file->images);
}

// At run time, constructors fill in the wrapper's list of parts, in the order of their section.
static void attach_parts(struct device_file *file, struct device_image *image,
                         const placed_list *parts, bool is_only_link) {
    const void **list = ARENA_ARRAY(&file->arena, const void *, parts->count + 1);
    struct fatbin_wrapper wrapper = {WRAPPER_MAGIC, WRAPPER_LINKED, image->bytes, list};
    EACH(part, parts)
        if (is_only_link || may_be_part_of(part->fatbin, wrapper.fatbin))
            vec_push(&image->fatbins, *list++ = part->fatbin);
    image->bytes = arena_copy(&file->arena, &wrapper, sizeof wrapper);
}

static bool add_object(struct device_file *file, Elf *elf) {
    placed_list whole = {0}, parts = {0};
    address_list outputs = {0};
    bool is_sound =
        find_fatbins(elf, ".nv_fatbin", &whole) && find_fatbins(elf, "__nv_relfatbin", &parts);
    find_linker_outputs(elf, &outputs);
    EACH(each, &whole) {
        struct device_image *image = add_image(file, each->fatbin);
        EACH(output, &outputs)
            if (*output == each->address && image->bytes == each->fatbin)
                attach_parts(file, image, &parts, outputs.count == 1);
    }
    for (size_t i = 0; !outputs.count && i < parts.count; i++) // not linked yet
        add_image(file, parts.items[i].fatbin);
    vec_deinit(&whole);
    vec_deinit(&parts);
    vec_deinit(&outputs);
    return is_sound;
}

// libelf takes a file that ends before its table of sections to have none.
static bool is_truncated(Elf *elf) {
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return bytes && size >= SELFMAG && !memcmp(bytes, ELFMAG, SELFMAG);
    return header.e_shoff > size ||
           (uint64_t)header.e_shnum * header.e_shentsize > size - header.e_shoff;
}

static struct err *read_file(Elf *elf, struct device_file *file) {
    vec_push(&file->elves, elf);
    if (is_truncated(elf)) {
        device_file_close(file);
        return err_create(ERR_MALFORMED, "the file is cut short; build or copy it again");
    }
    bool is_sound = elf_kind(elf) != ELF_K_ELF || add_object(file, elf);
    for (Elf_Cmd next = elf_kind(elf) == ELF_K_AR ? ELF_C_READ_MMAP : ELF_C_NULL;
         is_sound && next != ELF_C_NULL;) {
        Elf *member = elf_begin(-1, next, elf);
        vec_push(&file->elves, member);
        is_sound = elf_kind(member) != ELF_K_ELF || add_object(file, member);
        next = elf_next(member);
    }
    if (is_sound)
        return NULL;
    device_file_close(file);
    return err_create(ERR_MALFORMED, "its device code is damaged; build it again");
}

struct err *device_file_open(const char *path, struct device_file *file) {
    *file = (struct device_file){0};
    Elf *elf = open_elf(path);
    return elf ? read_file(elf, file)
               : err_create(ERR_OS, "cannot read %s: %s", path, strerror(errno));
}

struct err *device_file_over(void *bytes, size_t size, struct device_file *file) {
    *file = (struct device_file){0};
    elf_version(EV_CURRENT);
    return read_file(elf_memory(bytes, size), file);
}

void device_file_close(struct device_file *file) {
    EACH(image, &file->images)
        vec_deinit(&image->fatbins);
    while (file->elves.count)
        elf_end(vec_pop(&file->elves));
    vec_deinit(&file->images);
    vec_deinit(&file->elves);
    arena_deinit(&file->arena);
}
