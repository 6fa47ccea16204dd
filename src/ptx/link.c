#include "ptx/link.h"

static bool is_definition(const struct ptx_symbol *symbol) {
    return symbol->kind == SYMBOL_FUNCTION ? symbol->function->has_body
                                           : symbol->variable && !symbol->variable->is_extern;
}

static bool is_linkable(const struct ptx_symbol *symbol) {
    return symbol->kind == SYMBOL_FUNCTION || (symbol->variable && !symbol->variable->owner);
}

static bool is_stronger(const struct ptx_symbol *symbol, const struct ptx_symbol *rival) {
    if (symbol->linkage == LINKAGE_COMMON && rival->linkage == LINKAGE_COMMON && symbol->variable &&
        rival->variable)
        return symbol->variable->size > rival->variable->size;
    return symbol->linkage > rival->linkage;
}

static struct err *export_symbols(struct ptx_module *linked, const struct ptx_module *unit) {
    EACH(each, &unit->all_symbols) {
        struct ptx_symbol *symbol = *each;
        if (symbol->linkage == LINKAGE_PRIVATE || !is_definition(symbol))
            continue;
        void **place = map_place_string(&linked->symbols, symbol->name);
        const struct ptx_symbol *rival = *place;
        if (rival && rival->linkage == LINKAGE_VISIBLE && symbol->linkage == LINKAGE_VISIBLE)
            return err_create(ERR_MALFORMED, "two of its parts define %s; keep one of them",
                              symbol->name);
        if (!rival || is_stronger(symbol, rival))
            *place = symbol;
    }
    return NULL;
}

// Operands and relocations point at their unit's symbols, so changing those redirects every use.
static void import_symbols(const struct ptx_module *linked, struct ptx_module *unit) {
    EACH(each, &unit->all_symbols) {
        struct ptx_symbol *symbol = *each;
        if (!is_linkable(symbol) || (symbol->linkage == LINKAGE_PRIVATE && is_definition(symbol)))
            continue;
        const struct ptx_symbol *winner = ptx_find_symbol(linked, symbol->name);
        if (!winner || winner == symbol || winner->kind != symbol->kind)
            continue;
        if (symbol->function && symbol->function->unit == unit &&
            !strcmp(symbol->function->name, symbol->name))
            symbol->function->is_superseded = true;
        if (symbol->variable)
            symbol->variable->is_superseded = true;
        symbol->function = winner->function;
        symbol->variable = winner->variable;
    }
}

// The host refers to static kernels and variables too, by names that the compiler made unique.
static void add_private_symbols(struct ptx_module *linked, const struct ptx_module *unit) {
    EACH(symbol, &unit->all_symbols)
        if (is_linkable(*symbol) && !ptx_find_symbol(linked, (*symbol)->name))
            *map_place_string(&linked->symbols, (*symbol)->name) = *symbol;
}

static void add_unit(struct ptx_module *linked, struct ptx_module *unit) {
    vec_push(&linked->units, unit);
    EACH(function, &unit->functions) {
        (*function)->index = (uint32_t)linked->functions.count;
        vec_push(&linked->functions, *function);
    }
    EACH(variable, &unit->variables) {
        (*variable)->index = (uint32_t)linked->variables.count;
        vec_push(&linked->variables, *variable);
    }
    linked->architecture = MAX(linked->architecture, unit->architecture);
    if (unit->major > linked->major ||
        (unit->major == linked->major && unit->minor > linked->minor)) {
        linked->major = unit->major;
        linked->minor = unit->minor;
    }
}

static struct err *link_texts(__typeof__(ptx_parse) *parse, const struct text *texts, size_t count,
                              struct ptx_module **ret) {
    if (count == 1)
        return parse(text_string(texts), texts->length, ret);
    struct ptx_module *linked = NEW(struct ptx_module);
    linked->text = "";
    for (size_t i = 0; i < count; i++) {
        struct ptx_module *unit = NULL;
        struct err *err = parse(text_string(&texts[i]), texts[i].length, &unit);
        if (!err) {
            add_unit(linked, unit);
            err = export_symbols(linked, unit);
        }
        if (err) {
            ptx_module_destroy(linked);
            return err;
        }
    }
    EACH(unit, &linked->units)
        import_symbols(linked, *unit);
    EACH(unit, &linked->units)
        add_private_symbols(linked, *unit);
    *ret = linked;
    return NULL;
}

struct err *ptx_parse_and_link(const struct text *texts, size_t count, struct ptx_module **ret) {
    return link_texts(ptx_parse, texts, count, ret);
}

struct err *ptx_link_lazily(const struct text *texts, size_t count, struct ptx_module **ret) {
    return link_texts(ptx_parse_lazily, texts, count, ret);
}
