#include "loader/watched_calls.h"

#include "base/alloc.h"
#include "loader/stubs.h"

struct watched_calls watched_calls;

static void watch_if_named(const struct symbol *symbol, void *prefix) {
    if (!symbol_is_defined(symbol) || ELF64_ST_TYPE(symbol->entry->st_info) != STT_FUNC ||
        !starts_with(symbol->name, prefix))
        return;
    struct watched_call *call = NEW(struct watched_call);
    *call = (struct watched_call){watched_calls.watcher ?: symbol_address(symbol),
                                  symbol_address(symbol), symbol->name, symbol->object->l_name,
                                  .next = watched_calls.first};
    watched_calls.first = call;
    symbol_redirect(symbol, stub_create_indirect(&call->target));
}

void watched_calls_add(const struct link_map *object, const char *prefix) {
    symbols_visit(object, watch_if_named, (void *)prefix);
}
