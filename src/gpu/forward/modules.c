// Notes where each module's image is and what each kernel handle stands for.
#include "gpu/forward/forward.h"
#include "gpu/kernels.h"

_Atomic uint64_t attributes_generation;

static struct map libraries, names, link_inputs; // by handle
static struct map link_outputs;                  // by the hash of a cubin

static void **place_of(struct map *map, const void *handle) {
    return map_place(map, &handle, sizeof handle);
}

static void *value_of(const struct map *map, const void *handle) {
    return map_get(map, &handle, sizeof handle);
}

// Takes the copy, which is empty if the program keeps the image.
static void add_library(struct call_in_flight *call, void *handle, const void *image,
                        struct text copy) {
    struct library *library = NEW(struct library);
    *library = (struct library){handle, starts_with(call->name, "cuModule"),
                                .image = copy.bytes ?: image, copy};
    engine_lock();
    uint64_t hash = link_outputs.count ? hash_bytes(0, copy.bytes, copy.length) : 0;
    const struct image_ptx *linked = map_get(&link_outputs, &hash, sizeof hash);
    if (linked)
        library->linked = *linked;
    *place_of(&libraries, handle) = library;
    engine_unlock();
}

static CUresult load_image(struct call_in_flight *call, void **handle, const void *image,
                           bool is_kept) {
    CUresult result = forward(call);
    struct text copy = {0};
    if (result)
        return result;
    if (!is_kept && !as_fatbin_wrapper(image, IMAGE_SIZE_UNKNOWN))
        text_append(&copy, image, image_size(image));
    add_library(call, *handle, image, copy);
    return result;
}

static CUresult load_module(struct call_in_flight *call, void **handle, const void *image) {
    return load_image(call, handle, image, false);
}

static CUresult load_library(struct call_in_flight *call, void **handle, const void *image) {
    const CUlibraryOption *options = (const CUlibraryOption *)call->arguments[5];
    bool is_kept = false;
    for (unsigned i = 0; options && i < (unsigned)call->arguments[7]; i++)
        is_kept |= options[i] == CU_LIBRARY_BINARY_IS_PRESERVED;
    return load_image(call, handle, image, is_kept);
}

static CUresult load_file(struct call_in_flight *call, void **handle, const char *path) {
    CUresult result = forward(call);
    struct text copy = {0};
    if (!result && text_read_file(&copy, path))
        add_library(call, *handle, NULL, copy);
    return result;
}

static void forget_handles(struct map *map, const struct library *library, bool holds_names) {
    for (size_t i = 0; i < map->capacity; i++) {
        void **value = &map->entries[i].value;
        if (*value && (holds_names ? ((struct kernel_name *)*value)->library : *value) == library)
            *value = NULL;
    }
}

static CUresult unload(struct call_in_flight *call, void *handle) {
    engine_lock();
    struct library *library = engine.is_exiting ? NULL : value_of(&libraries, handle);
    if (library) {
        kernels_unload(library);
        forget_handles(&libraries, library, false);
        forget_handles(&names, library, true);
        text_deinit(&library->copy);
    }
    engine_unlock();
    return forward(call);
}

static CUresult get_module(struct call_in_flight *call, void **module, void *library) {
    CUresult result = forward(call);
    engine_lock();
    void *known = value_of(&libraries, library);
    if (!result)
        *place_of(&libraries, *module) = known;
    engine_unlock();
    return result;
}

static const struct kernel_name *add_name(const void *handle, struct library *library,
                                          const char *name, bool is_function) {
    struct kernel_name **place = (struct kernel_name **)place_of(&names, handle);
    if (*place && (*place)->library == library && !strcmp((*place)->name, name))
        return *place;
    *place = ARENA_NEW(&names.keys, struct kernel_name);
    **place = (struct kernel_name){library, arena_strdup(&names.keys, name), is_function};
    return *place;
}

static CUresult get_kernel(struct call_in_flight *call, void **handle, void *library,
                           const char *name) {
    CUresult result = forward(call);
    engine_lock();
    if (!result)
        add_name(*handle, value_of(&libraries, library), name, starts_with(call->name, "cuModule"));
    engine_unlock();
    return result;
}

static CUresult get_function(struct call_in_flight *call, void **handle, void *kernel) {
    CUresult result = forward(call);
    engine_lock();
    const struct kernel_name *known = result ? NULL : name_of_kernel(kernel);
    if (known)
        add_name(*handle, known->library, known->name, true);
    engine_unlock();
    return result;
}

// A function that the driver made from a kernel, as it does for a graph's node, belongs to a module
// that we may never have been shown.
static struct library *library_of_function(CUfunction handle, const char *name) {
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
        return add_name(handle, value_of(&libraries, module) ?: library_of_function(handle, name),
                        name, true);
    if (!driver.cuKernelGetLibrary(&library, (CUkernel)handle) &&
        !driver.cuKernelGetName(&name, (CUkernel)handle))
        return add_name(handle, value_of(&libraries, library), name, false);
    return NULL;
}

static CUresult get_variable(struct call_in_flight *call, const CUdeviceptr *address,
                             const size_t *size, void *library, const char *name) {
    (void)library;
    size_t own_size = 0;
    size = size ?: &own_size;
    call->arguments[1] = (uint64_t)(address ? size : (const size_t *)call->arguments[1]);
    CUresult result = forward(call);
    engine_lock();
    if (!result && address)
        track_variable(strstr(call->name, "Managed") ? OBJECT_MANAGED_VARIABLE : OBJECT_VARIABLE,
                       name, *address, *size);
    engine_unlock();
    return result;
}

static CUresult set_attribute(struct call_in_flight *call) {
    CUresult result = forward(call);
    attributes_generation++;
    return result;
}

static void add_link_input(CUlinkState state, const void *image, size_t size) {
    engine_lock();
    const struct context *context = context_current();
    void **inputs = place_of(&link_inputs, state);
    *inputs = *inputs ?: NEW(struct image_ptx);
    if (context)
        err_destroy(image_add_part(image, size, context->architecture, *inputs));
    engine_unlock();
}

static CUresult link_data(struct call_in_flight *call, CUlinkState state, CUjitInputType type,
                          const void *image, size_t size) {
    CUresult result = forward(call);
    if (!result && type <= CU_JIT_INPUT_FATBINARY)
        add_link_input(state, image, size);
    return result;
}

static CUresult link_file(struct call_in_flight *call, CUlinkState state, CUjitInputType type,
                          const char *path) {
    CUresult result = forward(call);
    struct text image = {0};
    if (!result && type <= CU_JIT_INPUT_FATBINARY && text_read_file(&image, path))
        add_link_input(state, image.bytes, image.length);
    text_deinit(&image);
    return result;
}

static CUresult link_complete(struct call_in_flight *call, CUlinkState state, void **cubin) {
    CUresult result = forward(call);
    engine_lock();
    void *inputs = value_of(&link_inputs, state);
    if (!result && cubin) {
        uint64_t hash = hash_bytes(0, *cubin, image_size(*cubin));
        *map_place(&link_outputs, &hash, sizeof hash) = inputs;
    }
    engine_unlock();
    return result;
}

static CUresult link_destroy(struct call_in_flight *call, CUlinkState state) {
    engine_lock();
    *place_of(&link_inputs, state) = NULL;
    engine_unlock();
    return forward(call);
}

const struct hook module_hooks[] = {
    HOOK(cuModuleLoad, load_file),
    HOOK(cuModuleLoadData, load_module),
    HOOK(cuModuleLoadDataEx, load_module),
    HOOK(cuModuleLoadFatBinary, load_module),
    HOOK(cuLibraryLoadData, load_library),
    HOOK(cuLibraryLoadFromFile, load_file),
    HOOK(cuModuleUnload, unload),
    HOOK(cuLibraryUnload, unload),
    HOOK(cuLibraryGetModule, get_module),
    HOOK(cuModuleGetFunction, get_kernel),
    HOOK(cuLibraryGetKernel, get_kernel),
    HOOK(cuKernelGetFunction, get_function),
    HOOK_V2(cuModuleGetGlobal, get_variable),
    HOOK(cuLibraryGetGlobal, get_variable),
    HOOK(cuLibraryGetManaged, get_variable),
    HOOK(cuFuncSetAttribute, set_attribute),
    HOOK(cuKernelSetAttribute, set_attribute),
    HOOK(cuLinkAddData, link_data),
    HOOK(cuLinkAddFile, link_file),
    HOOK(cuLinkComplete, link_complete),
    HOOK(cuLinkDestroy, link_destroy),
    {0},
};
