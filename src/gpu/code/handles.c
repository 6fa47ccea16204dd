#include "gpu/code/handles.h"

static struct map libraries, names;

static void **place_of(struct map *map, const void *handle) {
    return map_place(map, &handle, sizeof handle);
}

static void *value_of(const struct map *map, const void *handle) {
    return map_get(map, &handle, sizeof handle);
}

void handles_add_library(const void *handle, struct gpu_library *library) {
    *place_of(&libraries, handle) = library;
}

struct gpu_library *library_of_handle(const void *handle) {
    return value_of(&libraries, handle);
}

static void forget_handles(struct map *map, const struct gpu_library *library, bool holds_names) {
    for (size_t i = 0; i < map->capacity; i++) {
        void **value = &map->entries[i].value;
        if (*value && (holds_names ? ((struct kernel_name *)*value)->library : *value) == library)
            *value = NULL;
    }
}

void handles_forget_library(const struct gpu_library *library) {
    forget_handles(&libraries, library, false);
    forget_handles(&names, library, true);
}

const struct kernel_name *handles_add_kernel(const void *handle, struct gpu_library *library,
                                             const char *name, bool is_function) {
    struct kernel_name **place = (struct kernel_name **)place_of(&names, handle);
    if (*place && (*place)->library == library && !strcmp((*place)->name, name))
        return *place;
    *place = ARENA_NEW(&names.keys, struct kernel_name);
    **place = (struct kernel_name){library, arena_strdup(&names.keys, name), is_function};
    return *place;
}

// A function that the driver made from a kernel, as it does for a graph's node, belongs to a module
// that we may never have been shown.
static struct gpu_library *library_of_function(CUfunction handle, const char *name) {
    for (size_t i = 0; i < names.capacity; i++) {
        const struct kernel_name *known = names.entries[i].value;
        CUfunction function = NULL;
        if (known && !known->is_function && !strcmp(known->name, name) &&
            !driver.cuKernelGetFunction(&function, *(const CUkernel *)names.entries[i].key) &&
            function == handle)
            return known->library;
    }
    return NULL;
}

// A handle that came from an enumeration or a graph has to be asked about.
const struct kernel_name *name_of_kernel(CUfunction handle) {
    const struct kernel_name *known = value_of(&names, handle);
    const char *name = NULL;
    CUmodule module = NULL;
    CUlibrary library = NULL;
    if (known || !handle)
        return known;
    if (!driver.cuFuncGetModule(&module, handle) && !driver.cuFuncGetName(&name, handle))
        return handles_add_kernel(
            handle, library_of_handle(module) ?: library_of_function(handle, name), name, true);
    if (!driver.cuKernelGetLibrary(&library, (CUkernel)handle) &&
        !driver.cuKernelGetName(&name, (CUkernel)handle))
        return handles_add_kernel(handle, library_of_handle(library), name, false);
    return NULL;
}
