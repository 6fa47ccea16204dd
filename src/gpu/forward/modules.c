// Notes where each module's image is and what each kernel handle stands for.
#include "gpu/machine/modules.h"
#include "gpu/code/handles.h"
#include "gpu/code/kernels.h"
#include "gpu/forward/forward.h"

// Takes the copy, which is empty if the program keeps the image.
static void add_library(struct call_in_flight *call, void *handle, const void *image,
                        struct text copy) {
    struct gpu_library *library = NEW(struct gpu_library);
    *library = (struct gpu_library){handle, starts_with(call->name, "cuModule"),
                                    .image = copy.bytes ?: image, copy};
    engine_lock();
    library->context = library->is_module ? context_current() : NULL;
    const struct image_ptx *linked = linker_inputs_of(&copy);
    if (linked)
        library->linked = *linked;
    handles_add_library(handle, library);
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

static CUresult unload(struct call_in_flight *call, void *handle) {
    if (!engine.is_exiting)
        modules_unpatch_all();
    engine_lock();
    struct gpu_library *library = engine.is_exiting ? NULL : library_of_handle(handle);
    if (library) {
        kernels_unload(library);
        handles_forget_library(library);
        text_deinit(&library->copy);
    }
    engine_unlock();
    return forward(call);
}

static CUresult get_module(struct call_in_flight *call, void **module, void *library) {
    CUresult result = forward(call);
    engine_lock();
    if (!result)
        handles_add_library(*module, library_of_handle(library));
    engine_unlock();
    return result;
}

static CUresult get_kernel(struct call_in_flight *call, void **handle, void *library,
                           const char *name) {
    CUresult result = forward(call);
    engine_lock();
    if (!result)
        handles_add_kernel(*handle, library_of_handle(library), name,
                           starts_with(call->name, "cuModule"));
    engine_unlock();
    return result;
}

static CUresult get_function(struct call_in_flight *call, void **handle, void *kernel) {
    CUresult result = forward(call);
    engine_lock();
    const struct kernel_name *known = result ? NULL : name_of_kernel(kernel);
    if (known)
        handles_add_kernel(*handle, known->library, known->name, true);
    engine_unlock();
    return result;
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
    bool is_of_kernel = !strcmp(call->name, "cuKernelSetAttribute");
    engine_lock();
    const struct kernel_name *name =
        name_of_kernel((CUfunction)call->arguments[is_of_kernel ? 2 : 0]);
    // Libraries set those of their own kernels before every launch.
    attributes_generation += !name || !name->library || name->library->has_standins;
    engine_unlock();
    return result;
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
    {0},
};
