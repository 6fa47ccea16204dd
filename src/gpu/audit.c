// The dynamic linker's audit module for the GPU engine. However a program names NVIDIA's driver, it
// gets ours, and only ours gets the real one.
#include "base/map.h"
#include "finding/settings.h"
#include "gpu/forward/thunks.h"
#include "loader/loader.h"
#include "loader/stubs.h"
#include "loader/watched_calls.h"

#include <stdio.h>
#include <unistd.h>

// Our driver depends on the real one under this name, so that a function which only the real one
// has is found all the same.
#define REAL_DRIVER "libwarpcheck-real-driver.so"

static char *own_driver, *real_driver;
static struct map own_functions; // by name

static void note_own_function(const struct symbol *symbol, void *unused) {
    (void)unused;
    if (symbol_is_defined(symbol))
        *map_place_string(&own_functions, symbol->name) = symbol_address(symbol);
}

static void forward_if_unknown(const struct symbol *symbol, void *unused) {
    (void)unused;
    if (!symbol_is_defined(symbol) || ELF64_ST_TYPE(symbol->entry->st_info) != STT_FUNC ||
        !is_cuda_name(symbol->name) || strstr(symbol->name, "cuda") ||
        map_get_string(&own_functions, symbol->name))
        return;
    struct entry *entry = NEW(struct entry);
    *entry = (struct entry){symbol->name, symbol_address(symbol)};
    symbol_redirect(symbol, stub_create(REGISTER_R11, entry,
                                        map_get_string(&own_functions, "warpcheck_forward")));
}

// Before the program can change its environment. See driver_load for the form of the path. The CPU
// engine has nothing newer, and must not start before it is needed.
static void find_drivers(void) {
    const char *driver = getenv(ENV_DRIVER) ?: "";
    own_driver = loader_own_file("gpu/" ENGINE_LIBRARY_GPU);
    if (access(driver, R_OK) || !strcmp(path_basename(driver), ENGINE_LIBRARY_CPU) ||
        asprintf(&real_driver, "/.%s", driver) < 0)
        real_driver = NULL;
}

AUDIT_ENTRY unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie) {
    (void)cookie;
    if (!own_driver)
        find_drivers();
    if (space != LM_ID_BASE)
        return 0;
    if (real_driver && !strcmp(object->l_name, real_driver)) {
        symbols_visit(object, forward_if_unknown, NULL);
        return 0;
    }
    if (own_driver && !strcmp(object->l_name, own_driver))
        symbols_visit(object, note_own_function, NULL);
    if (starts_with(path_basename(object->l_name), "libcublas"))
        watched_calls_add(object, "cublas");
    if (starts_with(path_basename(object->l_name), "libcupti."))
        watched_calls_add(object, "cuptiSubscribe");
    loader_note_object(object);
    return 0;
}

AUDIT_ENTRY void la_activity(uintptr_t *cookie, unsigned flag) {
    (void)cookie;
    loader_note_activity(flag);
}

AUDIT_ENTRY char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    const struct link_map *requester = (const struct link_map *)*cookie;
    if (flag != LA_SER_ORIG || !own_driver)
        return (char *)name;
    if (!strcmp(requester->l_name, own_driver))
        return real_driver && !strcmp(name, REAL_DRIVER) ? real_driver : (char *)name;
    return starts_with(path_basename(name), "libcuda.so") ? own_driver : (char *)name;
}
