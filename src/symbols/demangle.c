#include "symbols/demangle.h"

#include "base/mangling.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

// nvcc puts what has internal linkage into a namespace named after the file.
static void drop_invented_namespaces(char *name) {
    for (char *start; (start = strstr(name, "_INTERNAL_"));) {
        char *end = strstr(start, "::");
        if (!end)
            return;
        memmove(start, end + 2, strlen(end + 2) + 1);
    }
}

// Numba puts its compiler's settings, a hundred characters of them, into such tags.
static void drop_abi_tags(char *name) {
    for (char *start, *end; (start = strstr(name, "[abi:")) && (end = strchr(start, ']'));)
        memmove(start, end + 1, strlen(end + 1) + 1);
}

const char *demangle_function(struct arena *arena, const char *name) {
    name = without_static_prefix(name);
    char *plain = name ? cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI) : NULL;
    if (plain) {
        drop_invented_namespaces(plain);
        drop_abi_tags(plain);
    }
    const char *kept = arena_strdup(arena, plain ? plain : name);
    free(plain);
    return kept;
}

const char *demangle_variable(struct arena *arena, const char *name) {
    const char *plain = demangle_function(arena, name);
    for (const char *scope; starts_with(name, "_ZZ") && (scope = strstr(plain, "::"));)
        plain = scope + 2;
    return plain;
}
