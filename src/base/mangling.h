// mangling.h: what nvcc adds to the names of device code.
#pragma once

#include "base/alloc.h"

// With -rdc=true, a static name becomes __nv_static_LENGTH_FILE_NAME. NULL stays NULL.
static inline const char *without_static_prefix(const char *name) {
    if (!name || !starts_with(name, "__nv_static_"))
        return name;
    char *file = NULL;
    size_t length = strtoul(name + strlen("__nv_static_"), &file, 10);
    return length < strlen(file) && length + 2 < strlen(file) ? file + length + 2 : name;
}
