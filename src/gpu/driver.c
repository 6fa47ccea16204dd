#include "gpu/driver.h"

#include "check/finding_builder.h"

#include <dlfcn.h>

struct driver driver;
static void *library;

static CUresult absent(void) {
    return library ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_NO_DEVICE;
}

void *driver_symbol(const char *name) {
    void *found = library ? dlsym(library, name) : NULL;
    dlerror();
    return found ?: (void *)absent;
}

// The header's macros turn most names into those of their latest revisions.
#define SPELLING(name) #name
#define LOAD(name) driver.name = (__typeof__(driver.name))driver_symbol(SPELLING(name));

void driver_load(const char *path) {
    // Under its plain path, a program that asked for that later would get it past us.
    struct text disguised = {0};
    text_printf(&disguised, "/.%s", path ?: "");
    if (!(library = dlopen(disguised.bytes, RTLD_LAZY)))
        notice(MESSAGE_REFUSAL, "cannot load the GPU's driver: %s; use --engine cpu",
               path ? dlerror() : "the program cleared its environment");
    text_deinit(&disguised);
    DRIVER_FUNCTIONS(LOAD)
    driver.is_virtual = driver_symbol("warpcheck_refuse_call") != (void *)absent;
}

const char *driver_error_name(CUresult result) {
    const char *name = NULL;
    return driver.cuGetErrorName(result, &name) ? "an unknown error" : name;
}
