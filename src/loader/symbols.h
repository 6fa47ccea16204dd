// symbols.h: the dynamic symbols of an object that is mapped, but not yet relocated.
//
// The linker tells an audit module only of some of the calls that it binds, and of none in code
// built with -fno-plt. But it takes every address from these tables, so changing them leads every
// kind of reference elsewhere. Only the dynamic linker's thread calls these, under its lock.
#pragma once

#include <link.h>
#include <stdbool.h>

struct symbol {
    const char *name;
    const struct link_map *object;
    Elf64_Sym *entry;
    bool is_old_version; // kept for programs that were linked long ago
    int protection;      // of the table
};

typedef void symbol_visitor(const struct symbol *symbol, void *context);

// Visits the symbols that the object defines, and those that it needs.
void symbols_visit(const struct link_map *object, symbol_visitor *visit, void *context);

// Whether the object names a library with this prefix among its dependencies.
bool object_needs(const struct link_map *object, const char *prefix);

static inline bool symbol_is_defined(const struct symbol *symbol) {
    return symbol->entry->st_shndx != SHN_UNDEF;
}

static inline void *symbol_address(const struct symbol *symbol) {
    return (void *)(symbol->object->l_addr + symbol->entry->st_value);
}

// For a definition, this leads every reference to `target`; otherwise, the object's own. NULL
// changes nothing.
void symbol_redirect(const struct symbol *symbol, const void *target);
void symbol_replace(const struct symbol *symbol, Elf64_Sym entry);

static inline const char *object_path(const struct link_map *object) {
    return object->l_name[0] ? object->l_name : "/proc/self/exe";
}
