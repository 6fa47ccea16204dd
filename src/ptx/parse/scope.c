// Names in nested scopes. A label may be used before its definition, so a name that is not yet
// known gets a placeholder, which is settled when its scope closes.
#include "ptx/parse/parser.h"

static struct ptx_symbol *symbol_create(struct parser *p, const struct token *name) {
    struct ptx_symbol *symbol = ARENA_NEW(&p->module->arena, struct ptx_symbol);
    symbol->name = arena_strndup(&p->module->arena, name->text, name->length);
    vec_push(&p->module->all_symbols, symbol);
    return symbol;
}

void scope_open(struct parser *p) {
    struct scope *scope = NEW(struct scope);
    scope->outer = p->scope;
    p->scope = scope;
    parser_enter(p);
}

static void settle(struct parser *p, struct ptx_symbol *placeholder) {
    const struct scope *scope = p->scope;
    const struct ptx_symbol *label = map_get_string(&scope->symbols, placeholder->name);
    if (label && label->kind == SYMBOL_LABEL) {
        placeholder->kind = SYMBOL_LABEL;
        placeholder->function = label->function;
        placeholder->position = label->position;
    } else if (scope->outer) {
        vec_push(&scope->outer->labels, placeholder);
    }
}

// Debug sections refer to a function's labels and variables from outside it.
static void publish(struct parser *p, struct ptx_symbol *symbol) {
    void **place = map_place_string(&p->module->symbols, symbol->name);
    struct ptx_symbol *earlier = *place;
    if (!earlier)
        *place = symbol;
    else if (p->is_late && earlier->kind == SYMBOL_UNDEFINED)
        *earlier = (struct ptx_symbol){earlier->name, symbol->kind, symbol->variable,
                                       symbol->function, .position = symbol->position};
}

void scope_close(struct parser *p) {
    struct scope *scope = p->scope;
    EACH(placeholder, &scope->labels)
        settle(p, *placeholder);
    for (size_t i = 0; i < scope->symbols.capacity; i++)
        if (scope->symbols.entries[i].value)
            publish(p, scope->symbols.entries[i].value);
    map_deinit(&scope->symbols);
    map_deinit(&scope->families);
    map_deinit(&scope->registers);
    vec_deinit(&scope->labels);
    p->scope = scope->outer;
    p->nesting--;
    free(scope);
}

static bool is_local(const struct ptx_symbol *symbol) {
    return symbol->variable ? symbol->variable->owner != NULL
                            : symbol->kind == SYMBOL_LABEL && symbol->function;
}

struct ptx_symbol *scope_define(struct parser *p, const struct token *name) {
    struct map *symbols = p->scope ? &p->scope->symbols : &p->module->symbols;
    struct ptx_symbol **place = (struct ptx_symbol **)map_place(symbols, name->text, name->length);
    if (!*place || is_local(*place))
        *place = symbol_create(p, name);
    return *place;
}

struct ptx_symbol *scope_reference(struct parser *p, const struct token *name) {
    struct ptx_symbol *symbol = NULL;
    for (const struct scope *scope = p->scope; scope && !symbol; scope = scope->outer)
        symbol = map_get(&scope->symbols, name->text, name->length);
    // An inner scope may yet define a label of its own by a name that an outer one has.
    if (symbol && (symbol->kind != SYMBOL_LABEL || symbol->targets.count))
        return symbol;
    symbol = map_get(&p->module->symbols, name->text, name->length);
    if (!p->scope)
        return symbol ? symbol : scope_define(p, name);
    // Debug sections come after a deferred body, and have mentioned its labels by now.
    if (symbol && !is_local(symbol) && !(p->is_late && symbol->kind == SYMBOL_UNDEFINED))
        return symbol;
    symbol = symbol_create(p, name);
    vec_push(&p->scope->labels, symbol);
    return symbol;
}

void scope_declare_registers(struct parser *p, const struct token *name,
                             struct register_family family) {
    // The key of a numbered family ends in '<', so that `p` and `p<4>` can both be declared.
    size_t length = name->length + (family.count != 0);
    char *key = arena_strndup(&p->module->arena, name->text, length);
    if (family.count)
        key[name->length] = '<';
    *map_place(&p->scope->families, key, length) =
        arena_copy(&p->module->arena, &family, sizeof family);
}

static const struct register_family *find_family(const struct scope *scope, const char *name,
                                                 size_t length) {
    const struct register_family *family = map_get(&scope->families, name, length);
    char key[64];
    uint64_t number = 0, weight = 1;
    while (!family && length > 1 && weight < UINT32_MAX && name[length - 1] >= '0' &&
           name[length - 1] <= '9') {
        number += weight * (uint64_t)(name[--length] - '0');
        weight *= 10;
        if (length >= sizeof key)
            continue;
        memcpy(key, name, length);
        key[length] = '<';
        family = map_get(&scope->families, key, length + 1);
        if (family && number >= family->count)
            family = NULL;
    }
    return family;
}

int32_t scope_find_register(struct parser *p, const char *name, size_t length) {
    for (struct scope *scope = p->scope; scope; scope = scope->outer) {
        const int32_t *known = map_get(&scope->registers, name, length);
        if (known)
            return *known;
        const struct register_family *family = find_family(scope, name, length);
        if (!family)
            continue;
        struct arena *arena = &p->module->arena;
        int32_t number = (int32_t)p->function->registers.count;
        struct ptx_register added = {arena_strndup(arena, name, length), family->type};
        vec_push(&p->function->registers, added);
        *map_place(&scope->registers, name, length) = arena_copy(arena, &number, sizeof number);
        return number;
    }
    return PTX_NO_REGISTER;
}
