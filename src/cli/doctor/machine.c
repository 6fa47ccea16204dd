// Asks this machine for its GPUs, and for what the debugger needs.
#include "cli/doctor/doctor.h"

#include <dlfcn.h>

// These few calls of the driver's API need none of its types.
static void ask_driver(struct examination *e) {
    enum { ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76, NAME_BYTES = 256 };
    void *driver = dlopen(e->machine.driver, RTLD_LAZY);
    if (!driver)
        return;
    int (*init)(unsigned) = dlsym(driver, "cuInit"),
        (*get_count)(int *) = dlsym(driver, "cuDeviceGetCount"),
        (*get_version)(int *) = dlsym(driver, "cuDriverGetVersion"),
        (*get_name)(char *, int, int) = dlsym(driver, "cuDeviceGetName"),
        (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    int version = 0, count = 0;
    if (get_version && !get_version(&version))
        e->machine.driver_version =
            arena_printf(&e->arena, "%d.%d", version / 1000, version % 1000 / 10);
    if (!init || !get_count || !get_name || !get_attribute || init(0) || get_count(&count))
        return;
    for (int device = 0; device < count; device++) {
        char name[NAME_BYTES] = "";
        int major = 0, minor = 0;
        get_name(name, sizeof name - 1, device);
        get_attribute(&major, ATTRIBUTE_MAJOR, device);
        get_attribute(&minor, ATTRIBUTE_MINOR, device);
        vec_push(&e->machine.gpus, arena_printf(&e->arena, "%s (sm_%d%d)", name, major, minor));
    }
}

static const char *text_of(struct arena *arena, struct err *err) {
    const char *text = err ? arena_strdup(arena, err->text) : NULL;
    err_destroy(err);
    return text;
}

void examine_machine(struct examination *e) {
    struct engine engine = {0};
    err_destroy(engine_choose(&engine));
    e->machine.driver = arena_strdup(&e->arena, engine.driver);
    free(engine.driver);
    if (e->machine.driver)
        ask_driver(e);
    e->machine.gdb_trouble =
        text_of(&e->arena, check_gdb(&e->arena, default_gdb(), &e->machine.gdb));
    e->machine.binutils_trouble = text_of(&e->arena, check_binutils(&e->arena));
}
