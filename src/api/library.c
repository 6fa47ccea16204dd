#include "api/library.h"

#include "api/device.h"
#include "api/handle.h"
#include "image/image.h"
#include "ptx/link.h"

struct library {
    const void *image;
    size_t size;
    const void *owner; // an address in the file that it came from, if any
    struct module *module;
    struct err *err;
    struct map functions;
    const char *caveat;
    const char *left_out; // why a linked part is missing, if one is
};

static VEC(struct library *) libraries;

struct library *library_create(const void *image, size_t size, const void *owner) {
    struct library *library = NEW(struct library);
    *library = (struct library){image, size, owner};
    vec_push(&libraries, library);
    return library;
}

static struct err *parse(struct library *library) {
    struct image_ptx ptx;
    struct ptx_module *parsed = NULL;
    struct err *err = image_extract_ptx(library->image, library->size, device_architecture(), &ptx);
    if (err)
        return err;
    err = ptx_parse_and_link(ptx.units.items, ptx.units.count, &parsed);
    if (ptx.left_out)
        library->left_out = arena_strdup(&library->functions.keys, ptx.left_out->text);
    if (ptx.machine_architecture > ptx.architecture)
        library->caveat = arena_printf(&library->functions.keys,
                                       "checked as PTX for sm_%u; its machine code for sm_%u may "
                                       "take other __CUDA_ARCH__ branches",
                                       ptx.architecture, ptx.machine_architecture);
    image_ptx_deinit(&ptx);
    return err ? err : module_load(parsed, &library->module);
}

status library_load(struct library *library) {
    if (!library->module && !library->err)
        library->err = parse(library);
    if (!library->err)
        return cudaSuccess;
    const char *file = library->owner ? host_module_at(library->owner) : NULL;
    return call_refuse(library->err->code == ERR_MALFORMED ? cudaErrorInvalidPtx
                                                           : cudaErrorNoKernelImageForDevice,
                       "cannot run the device code %s%s: %s", file ? "in " : "being loaded",
                       file ? file : "", library->err->text);
}

void library_destroy(struct library *library) {
    if (library->module)
        module_free_variables(library->module, (struct provenance){0});
    for (size_t i = 0; i < library->functions.capacity; i++)
        if (library->functions.entries[i].value)
            handle_destroy(((struct function *)library->functions.entries[i].value)->handle);
}

void library_reset_all(void) {
    EACH(library, &libraries)
        if ((*library)->module)
            module_reset_variables((*library)->module);
}

struct function *library_function(struct library *library, const char *name) {
    struct function *function = map_get_string(&library->functions, name);
    if (function)
        return function;
    function = ARENA_NEW(&library->functions.keys, struct function);
    *function = (struct function){library, arena_strdup(&library->functions.keys, name),
                                  .dynamic_shared_limit = -1};
    function->handle = handle_create(HANDLE_FUNCTION, function);
    *map_place_string(&library->functions, name) = function;
    return function;
}

bool library_has_kernel(const struct library *library, const char *name) {
    return module_kernel(library->module, name);
}

static status refuse_left_out(const struct library *library, const char *what) {
    return call_refuse(cudaErrorNoKernelImageForDevice,
                       "cannot use the part of the device code with this %s: %s", what,
                       library->left_out);
}

status library_variable(struct library *library, const char *name, struct object **object) {
    TRY(library_load(library));
    *object = module_global(library->module, name);
    if (*object)
        return cudaSuccess;
    if (library->left_out)
        return refuse_left_out(library, "variable");
    call_fail(cudaErrorInvalidSymbol, "the device code has no variable " VARIABLE_NAME, name);
    return cudaErrorInvalidSymbol;
}

unsigned library_architecture(const struct library *library) {
    return library->module->ptx->architecture;
}

const char *library_caveat(const struct library *library) {
    return library->caveat;
}

status function_load(struct function *function) {
    TRY(library_load(function->library));
    if (!function->kernel)
        function->kernel = module_kernel(function->library->module, function->name);
    if (!function->kernel && function->library->left_out)
        return refuse_left_out(function->library, "kernel");
    if (!function->kernel)
        return call_fail(cudaErrorInvalidDeviceFunction,
                         "the device code has no kernel " FUNCTION_NAME, function->name);
    return cudaSuccess;
}
