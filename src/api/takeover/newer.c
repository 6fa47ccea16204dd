#include "api/takeover/newer.h"

#include "base/map.h"
#include "base/vec.h"
#include "loader/loader.h"
#include "loader/stubs.h"

// A library that is mapped later may yet define it, so the entry is kept as it was.
struct lacking {
    struct symbol symbol;
    Elf64_Sym original;
};

static struct map defined;
static VEC(struct lacking) lacking;
static const void *refusal;

static void note_symbol(const struct symbol *symbol, void *unused) {
    (void)unused;
    if (!is_cuda_name(symbol->name))
        return;
    if (symbol_is_defined(symbol))
        *map_place_string(&defined, symbol->name) = &defined;
    else if (ELF64_ST_BIND(symbol->entry->st_info) == STB_GLOBAL)
        vec_push(&lacking, (struct lacking){*symbol, *symbol->entry});
}

static void settle(void) {
    for (size_t i = lacking.count; refusal && i--;) {
        const struct symbol *symbol = &lacking.items[i].symbol;
        bool is_found = map_get_string(&defined, symbol->name);
        if (is_found && symbol_is_defined(symbol))
            symbol_replace(symbol, lacking.items[i].original);
        if (is_found || !(symbol_is_defined(symbol) || object_needs(symbol->object, "libcuda")))
            lacking.items[i] = vec_pop(&lacking);
        else if (!symbol_is_defined(symbol))
            symbol_redirect(symbol, stub_create(FIRST_ARGUMENT, symbol->name, refusal));
    }
}

void newer_note_object(const struct link_map *object) {
    symbols_visit(object, note_symbol, NULL);
    settle();
}

void newer_forget_object(const struct link_map *object) {
    for (size_t i = lacking.count; i--;)
        if (lacking.items[i].symbol.object == object)
            lacking.items[i] = vec_pop(&lacking);
}

void newer_refuse_with(const void *refuse) {
    refusal = refuse;
}
