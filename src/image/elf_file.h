// elf_file.h: reads 64-bit ELF files and archives of them, which may be damaged or unaligned.
// This runs inside the program, where libelf and what it needs could displace the program's own
// libraries, and distributions have no build of it that a shared library can contain.
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

#include <elf.h>

struct elf_section {
    const char *name;
    Elf64_Shdr header;
    struct cursor bytes; // empty unless they are all in the file
};

struct elf_file {
    struct cursor bytes;
    bool is_mapped;
    Elf64_Ehdr header; // zero unless it is ELF
    bool is_cut_short; // its table of sections is missing
    VEC(struct elf_section) sections;
};

// Each gives a file with no sections if the contents are not ELF. The bytes must outlive it.
struct elf_file elf_file_over(const void *bytes, size_t size);
struct elf_file elf_file_open(const char *path); // sets errno, to 0 if it could be read
void elf_file_close(struct elf_file *file);

// A section that is missing is empty, and of type SHT_NULL.
const struct elf_section *elf_section_at(const struct elf_file *file, size_t index);
const struct elf_section *elf_section_named(const struct elf_file *file, const char *name);
bool elf_has_section(const struct elf_file *file, const char *name);

// Each fails past the end of its table.
bool elf_entry(struct cursor table, size_t index, void *entry, size_t size);
bool elf_segment(const struct elf_file *file, size_t index, Elf64_Phdr *segment);
const char *elf_symbol(const struct elf_file *file, const struct elf_section *table, size_t index,
                       Elf64_Sym *symbol); // gives its name
// From the strings that go with the table. Never NULL.
const char *elf_string(const struct elf_file *file, const struct elf_section *table, size_t offset);

// Moves on to an archive's next member, if this is an archive and has one.
bool archive_next(struct cursor *archive, struct elf_file *member);
