#include "image/elf_file.h"

#include <ar.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct elf_section MISSING = {"", .bytes = {(const uint8_t *)""}};

static struct cursor part_of(struct cursor whole, uint64_t offset, uint64_t size) {
    cursor_seek(&whole, offset);
    const uint8_t *bytes = cursor_bytes(&whole, size);
    return bytes ? cursor_over(bytes, size) : MISSING.bytes;
}

static const char *string_at(struct cursor strings, size_t offset) {
    cursor_seek(&strings, offset);
    return cursor_string(&strings);
}

bool elf_entry(struct cursor table, size_t index, void *entry, size_t size) {
    if (index >= table.size / size)
        return false;
    memcpy(entry, table.data + index * size, size);
    return true;
}

// Numbers that are too large for the file's header are in the first section's.
static void read_sections(struct elf_file *file) {
    const Elf64_Ehdr *header = &file->header;
    struct cursor table = part_of(file->bytes, header->e_shoff, file->bytes.size - header->e_shoff);
    Elf64_Shdr first = {0}, each;
    file->is_cut_short = !elf_entry(table, 0, &first, sizeof first);
    size_t count = header->e_shnum ?: first.sh_size;
    file->is_cut_short |= count > table.size / sizeof each;
    for (size_t i = 0; !file->is_cut_short && i < count && elf_entry(table, i, &each, sizeof each);
         i++)
        vec_push(&file->sections,
                 (struct elf_section){"", each,
                                      part_of(file->bytes, each.sh_offset,
                                              each.sh_type == SHT_NOBITS ? 0 : each.sh_size)});
    size_t names = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    EACH(section, &file->sections)
        section->name = string_at(elf_section_at(file, names)->bytes, section->header.sh_name);
}

struct elf_file elf_file_over(const void *bytes, size_t size) {
    struct elf_file file = {cursor_over(bytes, size)};
    if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return file;
    file.is_cut_short = !elf_entry(file.bytes, 0, &file.header, sizeof file.header);
    if (file.header.e_ident[EI_CLASS] == ELFCLASS64 &&
        file.header.e_ident[EI_DATA] == ELFDATA2LSB && file.header.e_shoff)
        read_sections(&file);
    return file;
}

struct elf_file elf_file_open(const char *path) {
    struct elf_file file = {0};
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return file;
    errno = 0;
    size_t size = fstat(descriptor, &status) ? 0 : (size_t)status.st_size;
    void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
    alloc_check_errno();
    int cause = errno && S_ISDIR(status.st_mode) ? EISDIR : errno;
    close(descriptor);
    if (bytes != MAP_FAILED) {
        file = elf_file_over(bytes, size);
        file.is_mapped = true;
    }
    errno = cause;
    return file;
}

void elf_file_close(struct elf_file *file) {
    if (file->is_mapped)
        munmap((void *)file->bytes.data, file->bytes.size);
    vec_deinit(&file->sections);
    *file = (struct elf_file){0};
}

const struct elf_section *elf_section_at(const struct elf_file *file, size_t index) {
    return index < file->sections.count ? &file->sections.items[index] : &MISSING;
}

const struct elf_section *elf_section_named(const struct elf_file *file, const char *name) {
    EACH(section, &file->sections)
        if (!strcmp(section->name, name))
            return section;
    return &MISSING;
}

bool elf_has_section(const struct elf_file *file, const char *name) {
    return elf_section_named(file, name) != &MISSING;
}

bool elf_segment(const struct elf_file *file, size_t index, Elf64_Phdr *segment) {
    return elf_entry(
        part_of(file->bytes, file->header.e_phoff, file->header.e_phnum * sizeof *segment), index,
        segment, sizeof *segment);
}

const char *elf_string(const struct elf_file *file, const struct elf_section *table,
                       size_t offset) {
    return string_at(elf_section_at(file, table->header.sh_link)->bytes, offset);
}

const char *elf_symbol(const struct elf_file *file, const struct elf_section *table, size_t index,
                       Elf64_Sym *symbol) {
    return elf_entry(table->bytes, index, symbol, sizeof *symbol)
               ? elf_string(file, table, symbol->st_name)
               : NULL;
}

bool archive_next(struct cursor *archive, struct elf_file *member) {
    if (archive->size < SARMAG || memcmp(archive->data, ARMAG, SARMAG) != 0)
        return false;
    cursor_seek(archive, MAX(SARMAG, archive->offset + archive->offset % 2));
    const struct ar_hdr *header = (const void *)cursor_bytes(archive, sizeof *header);
    char digits[sizeof header->ar_size + 1] = "";
    if (header)
        memcpy(digits, header->ar_size, sizeof header->ar_size);
    size_t size = strtoull(digits, NULL, 10);
    const uint8_t *bytes = cursor_bytes(archive, size);
    *member = elf_file_over(bytes, bytes ? size : 0);
    return bytes;
}
