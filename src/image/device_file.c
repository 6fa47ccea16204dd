#include "image/device_file.h"

#include <errno.h>

struct placed {
    const void *fatbin;
    uint64_t address;
};
typedef VEC(struct placed) placed_list;
typedef VEC(uint64_t) address_list;

static bool find_fatbins(const struct elf_section *section, placed_list *found) {
    struct cursor cursor = section->bytes;
    while (cursor_left(&cursor)) {
        const uint8_t *at = cursor.data + cursor.offset;
        size_t size = 1; // of padding
        if (is_fatbin(at, cursor_left(&cursor))) {
            if (!(size = fatbin_size(at, cursor_left(&cursor))))
                return false;
            vec_push(found, (struct placed){at, section->header.sh_addr + cursor.offset});
        }
        cursor_bytes(&cursor, size);
    }
    return true;
}

// In a position-independent file, some linkers leave a pointer's value only in its relocation.
static uint64_t relocated_pointer(const struct elf_file *elf, uint64_t address) {
    struct cursor table = elf_section_named(elf, ".rela.dyn")->bytes;
    Elf64_Rela relocation;
    for (size_t i = 0; elf_entry(table, i, &relocation, sizeof relocation); i++)
        if (relocation.r_offset == address)
            return (uint64_t)relocation.r_addend;
    return 0;
}

static void find_linker_outputs(const struct elf_file *elf, address_list *addresses) {
    const struct elf_section *section = elf_section_named(elf, ".nvFatBinSegment");
    for (struct cursor cursor = section->bytes; cursor_left(&cursor);) {
        if (cursor_uint(&cursor, 8) != ((uint64_t)WRAPPER_LINKED << 32 | WRAPPER_MAGIC))
            continue;
        uint64_t field = section->header.sh_addr + cursor.offset;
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

static bool add_object(struct device_file *file, const struct elf_file *elf) {
    placed_list whole = {0}, parts = {0};
    address_list outputs = {0};
    bool is_sound = find_fatbins(elf_section_named(elf, ".nv_fatbin"), &whole) &&
                    find_fatbins(elf_section_named(elf, "__nv_relfatbin"), &parts);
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

static struct err *read_file(struct device_file *file) {
    if (file->elf.is_cut_short) {
        device_file_close(file);
        return err_create(ERR_MALFORMED, "the file is cut short; build or copy it again");
    }
    bool is_sound = add_object(file, &file->elf);
    struct elf_file member;
    for (struct cursor rest = file->elf.bytes; is_sound && archive_next(&rest, &member);) {
        is_sound = add_object(file, &member);
        elf_file_close(&member);
    }
    if (is_sound)
        return NULL;
    device_file_close(file);
    return err_create(ERR_MALFORMED, "its device code is damaged; build it again");
}

struct err *device_file_open(const char *path, struct device_file *file) {
    *file = (struct device_file){.elf = elf_file_open(path)};
    return errno ? err_create(ERR_OS, "cannot read %s: %s", path, strerror(errno))
                 : read_file(file);
}

struct err *device_file_over(const void *bytes, size_t size, struct device_file *file) {
    *file = (struct device_file){.elf = elf_file_over(bytes, size)};
    return read_file(file);
}

void device_file_close(struct device_file *file) {
    EACH(image, &file->images)
        vec_deinit(&image->fatbins);
    vec_deinit(&file->images);
    elf_file_close(&file->elf);
    arena_deinit(&file->arena);
}
