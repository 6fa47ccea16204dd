#include "loader/watched_calls.h"

#include "base/alloc.h"
#include "loader/stubs.h"

struct watched_calls watched_calls;

struct selection {
    const char *prefix;
    void *target; // NULL for the watcher
};

static void take_if_named(const struct symbol *symbol, void *context) {
    const struct selection *selection = context;
    if (!symbol_is_defined(symbol) || ELF64_ST_TYPE(symbol->entry->st_info) != STT_FUNC ||
        !starts_with(symbol->name, selection->prefix))
        return;
    struct watched_call *call = NEW(struct watched_call);
    *call = (struct watched_call){selection->target ?: watched_calls.watcher ?: symbol_address(symbol),
                                  symbol_address(symbol), symbol->name, symbol->object->l_name};
    if (!selection->target) {
        call->next = watched_calls.first;
        watched_calls.first = call;
    }
    symbol_redirect(symbol, stub_create_indirect(&call->target));
}

void watched_calls_add(const struct link_map *object, const char *prefix) {
    symbols_visit(object, take_if_named, &(struct selection){prefix});
}

void calls_lead_to(const struct link_map *object, const char *prefix, void *target) {
    if (target)
        symbols_visit(object, take_if_named, &(struct selection){prefix, target});
}
