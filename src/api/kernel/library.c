#include "api/kernel/library.h"

#include "api/context.h"
#include "api/device.h"
#include "api/device_runtime/grid_sync.h"
#include "api/handle.h"
#include "api/kernel/resources.h"
#include "image/image.h"
#include "ptx/link.h"

#define GPU_REMEDY "; or check the program on a GPU, with --engine gpu"

struct library {
    const void *image;
    size_t size;
    const void *owner; // an address in the file that it came from, if any
    void *handle;
    CUcontext context; // if it was loaded as a module
    struct machine_code machine_code;
    struct module *first, *modules[MAX_DEVICES];
    struct err *err;
    struct map functions;
    uint64_t fingerprint; // of its PTX, unless that is linked or not the program's to unload
    const char *caveat;
    const char *left_out; // why a linked part is missing, if one is
};

static VEC(struct library *) libraries;
// Code is never freed, so what was unloaded is kept here, by fingerprint, to be loaded again.
static struct map unloaded;

struct library *library_create(const void *image, size_t size, const void *owner) {
    struct library *library = NEW(struct library);
    *library = (struct library){image, size, owner};
    vec_push(&libraries, library);
    return library;
}

static uint64_t fingerprint_of(const struct image_ptx *ptx) {
    if (ptx->units.count != 1 || ptx->left_out)
        return 0;
    return hash_bytes(ptx->machine_architecture, text_string(ptx->units.items),
                      ptx->units.items->length);
}

struct library *library_open(const void *image, size_t size) {
    struct image_ptx ptx = {0};
    if (unloaded.count)
        err_destroy(image_extract_ptx(image, size, device_architecture(), &ptx));
    uint64_t fingerprint = fingerprint_of(&ptx);
    struct library *known = map_get(&unloaded, &fingerprint, sizeof fingerprint);
    bool is_same = fingerprint && known && known->modules[context_device()] &&
                   !strcmp(known->first->ptx->text, text_string(ptx.units.items));
    image_ptx_deinit(&ptx);
    if (!is_same)
        return library_create(image, size, NULL);
    *map_place(&unloaded, &fingerprint, sizeof fingerprint) = NULL;
    module_resume(known->first);
    return known;
}

// Code that the program loads itself may be wrong, and must fail as it is loaded.
static struct err *parse(const struct library *library, const text_list *texts,
                         struct ptx_module **parsed) {
    bool can_wait = library->owner && !program_probes;
    return (can_wait ? ptx_link_lazily : ptx_parse_and_link)(texts->items, texts->count, parsed);
}

static struct err *parse_image(struct library *library, struct ptx_module **parsed) {
    struct arena *arena = &library->functions.keys;
    struct image_ptx ptx;
    struct err *err = image_extract_ptx(library->image, library->size, device_architecture(), &ptx);
    if (err)
        return err;
    grid_sync_supply(&ptx);
    err = parse(library, &ptx.units, parsed);
    image_read_machine_code(library->image, library->size, device_architecture(),
                            !settings_get()->architecture, &library->machine_code);
    library->fingerprint = library->owner ? 0 : fingerprint_of(&ptx);
    if (ptx.left_out) {
        library->left_out = arena_strdup(arena, ptx.left_out->text);
        library->caveat =
            arena_printf(arena, "linked with a part that cannot be run: %s", library->left_out);
    } else if (ptx.machine_architecture > ptx.architecture) {
        library->caveat = arena_printf(arena,
                                       "checked as PTX for sm_%u; its machine code for sm_%u may "
                                       "take other __CUDA_ARCH__ branches",
                                       ptx.architecture, ptx.machine_architecture);
    }
    image_ptx_deinit(&ptx);
    return err;
}

// The image may be gone by the time that a second device wants it.
static struct err *parse_again(const struct library *library, struct ptx_module **parsed) {
    text_list texts = {0};
    EACH(unit, &library->first->ptx->units)
        vec_push(&texts, (struct text){(char *)(*unit)->text, strlen((*unit)->text), 0});
    struct err *err = parse(library, &texts, parsed);
    vec_deinit(&texts);
    return err;
}

static struct err *instantiate(struct library *library, struct module **module) {
    struct ptx_module *parsed = NULL;
    struct err *err =
        library->first ? parse_again(library, &parsed) : parse_image(library, &parsed);
    err = err ? err : module_load(parsed, library->first, module);
    if (!err)
        resources_apply(&library->machine_code, *module);
    library->first = library->first ?: *module;
    return err;
}

static status refuse(const struct library *library, const char *kernel, status code,
                     const char *cause) {
    const char *file = library->owner ? host_module_at(library->owner) : NULL;
    struct text what = {0};
    if (kernel)
        text_printf(&what, FUNCTION_NAME, kernel);
    else
        text_add(&what, file ? "the device code" : "the device code being loaded");
    call_refuse(code, "cannot run %s%s%s: %s%s", what.bytes, file ? " in " : "", file ?: "", cause,
                code == cudaErrorNoKernelImageForDevice ? GPU_REMEDY : "");
    text_deinit(&what);
    return code;
}

static status load(struct library *library, const char *kernel) {
    struct module **module = &library->modules[context_device()];
    if (!*module && !library->err)
        library->err = instantiate(library, module);
    if (*module)
        return cudaSuccess;
    return refuse(library, kernel,
                  library->err->code == ERR_MALFORMED ? cudaErrorInvalidPtx
                                                      : cudaErrorNoKernelImageForDevice,
                  library->err->text);
}

status library_load(struct library *library) {
    return load(library, NULL);
}

static bool keep_for_reloading(struct library *library) {
    for (size_t i = 0; i < MAX_DEVICES; i++)
        if (library->modules[i] && library->modules[i] != library->first)
            return false;
    if (!library->first || !library->fingerprint)
        return false;
    void **place = map_place(&unloaded, &library->fingerprint, sizeof library->fingerprint);
    if (!*place && module_suspend(library->first))
        *place = library;
    return *place == library;
}

void library_destroy(struct library *library) {
    bool is_kept = keep_for_reloading(library);
    for (size_t i = 0; i < MAX_DEVICES && !is_kept; i++)
        if (library->modules[i])
            module_free_variables(library->modules[i], (struct provenance){0});
    for (size_t i = 0; i < library->functions.capacity; i++) {
        struct function *function = library->functions.entries[i].value;
        if (function) {
            handle_destroy(function->handle);
            function->handle = NULL;
            function->dynamic_shared_limit = -1;
        }
    }
    handle_destroy(library->handle);
    library->handle = library->context = NULL;
}

void library_bind(struct library *library) {
    library->context = context_current();
}

CUcontext library_context(const struct library *library) {
    return library->context;
}

void library_reset_all(void) {
    EACH(library, &libraries)
        if ((*library)->modules[context_device()])
            module_reset_variables((*library)->modules[context_device()]);
}

void *library_handle(struct library *library) {
    if (!library->handle)
        library->handle = handle_create(HANDLE_LIBRARY, library);
    return library->handle;
}

struct function *library_function(struct library *library, const char *name) {
    struct function *function = map_get_string(&library->functions, name);
    if (!function) {
        function = ARENA_NEW(&library->functions.keys, struct function);
        *function = (struct function){library, arena_strdup(&library->functions.keys, name),
                                      .dynamic_shared_limit = -1};
        *map_place_string(&library->functions, name) = function;
    }
    function->handle = function->handle ?: handle_create(HANDLE_FUNCTION, function);
    return function;
}

// A kernel may be in the part that was left out; using it then says so.
bool library_has_kernel(const struct library *library, const char *name) {
    return module_kernel(library->first, name) || library->left_out;
}

status library_variable(struct library *library, const char *name, struct object **object) {
    TRY(library_load(library));
    *object = module_global(library->modules[context_device()], name);
    if (*object)
        return cudaSuccess;
    if (library->left_out)
        return refuse(library, NULL, cudaErrorNoKernelImageForDevice, library->left_out);
    call_fail(cudaErrorInvalidSymbol, "the device code has no variable " VARIABLE_NAME, name);
    return cudaErrorInvalidSymbol;
}

const struct ptx_module *library_ptx(const struct library *library) {
    return library->first->ptx;
}

const char *library_caveat(const struct library *library) {
    return library->caveat;
}

status function_load(struct function *function) {
    struct library *library = function->library;
    TRY(load(library, function->name));
    struct module *module = library->modules[context_device()];
    if (!function->kernel || function->kernel->module != module)
        function->kernel = module_kernel(module, function->name);
    if (function->kernel)
        return cudaSuccess;
    if (module->ptx->late_error)
        return refuse(library, function->name, cudaErrorInvalidPtx, module->ptx->late_error->text);
    if (library->left_out)
        return refuse(library, function->name, cudaErrorNoKernelImageForDevice, library->left_out);
    return call_fail(cudaErrorInvalidDeviceFunction, "the device code has no kernel " FUNCTION_NAME,
                     function->name);
}

status function_parameter(struct function *function, size_t index, size_t *offset, size_t *size) {
    TRY(function_load(function));
    const struct ptx_function *ptx = function->kernel->function;
    if (index >= ptx->parameters.count) // which is how callers count the parameters
        return call_fail_quietly(cudaErrorInvalidValue);
    if (size)
        *size = ptx->parameters.items[index]->size;
    return ANSWER(offset, kernel_parameter_offset(ptx, index));
}
