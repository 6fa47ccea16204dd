#include "api/kernel/loading.h"

#include "api/handle.h"
#include "api/kernel/library.h"
#include "image/image.h"

#include <errno.h>

static void clear_log(struct jit_options options, CUjit_option buffer, CUjit_option size) {
    char *log = NULL;
    bool has_room = false;
    for (unsigned i = 0; i < options.count; i++) {
        if (options.names[i] == buffer)
            log = options.values[i];
        if (options.names[i] == size) {
            has_room = options.values[i];
            options.values[i] = NULL;
        }
    }
    if (log && has_room)
        *log = '\0';
}

status jit_options_answer(struct jit_options options) {
    if (options.count && (!options.names || !options.values))
        return call_fail_null(options.names ? "optionValues" : "options");
    clear_log(options, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES);
    clear_log(options, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
    for (unsigned i = 0; i < options.count; i++)
        if (options.names[i] == CU_JIT_WALL_TIME)
            options.values[i] = NULL;
    return cudaSuccess;
}

static status load(void **handle, const void *image, size_t size, struct jit_options options) {
    TRY(jit_options_answer(options));
    struct library *library = library_open(image, size);
    TRY(library_load(library));
    return ANSWER(handle, library_handle(library));
}

status loading_from_memory(void *library, const void *image, struct jit_options options) {
    return image ? load(library, image, IMAGE_SIZE_UNKNOWN, options) : call_fail_null("image");
}

status loading_read_file(const char *path, struct text *content) {
    if (!path)
        return call_fail_null("fileName");
    if (!text_read_file(content, path))
        return call_fail(cudaErrorFileNotFound, "cannot read %s: %s", path, strerror(errno));
    return cudaSuccess;
}

status loading_from_file(void *library, const char *path, struct jit_options options) {
    struct text image = {0};
    status result = loading_read_file(path, &image)
                        ?: load(library, text_string(&image), image.length, options);
    text_deinit(&image);
    return result;
}

status loading_unload(const void *library) {
    struct library *found = NULL;
    TRY(handle_resolve(HANDLE_LIBRARY, library, &found));
    library_destroy(found);
    return cudaSuccess;
}

static status resolve(const void *handle, struct library **library) {
    return handle_resolve(HANDLE_LIBRARY, handle, library) ?: library_load(*library);
}

status loading_find_kernel(void *kernel, const void *library, const char *name) {
    struct library *found = NULL;
    void **handle = kernel;
    TRY(resolve(library, &found));
    if (!name)
        return call_fail_null("name");
    if (!library_has_kernel(found, name))
        return call_fail(
            cudaErrorSymbolNotFound,
            "the module has no kernel named %s; one that is not extern \"C\" has a mangled name",
            name);
    return ANSWER(handle, library_function(found, name)->handle);
}

static status find_variable(uint64_t *address, size_t *size, const void *library, const char *name,
                            bool must_be_managed) {
    struct library *found = NULL;
    struct object *object = NULL;
    TRY(resolve(library, &found));
    if (!name)
        return call_fail_null("name");
    status result = library_variable(found, name, &object);
    if (result)
        return result == cudaErrorInvalidSymbol ? cudaErrorSymbolNotFound : result;
    if (must_be_managed && object->kind != OBJECT_MANAGED_VARIABLE)
        return call_fail(cudaErrorSymbolNotFound, VARIABLE_NAME " is not __managed__", name);
    if (address)
        *address = object->base;
    if (size)
        *size = object->size;
    return cudaSuccess;
}

status loading_find_variable(void *address, size_t *size, const void *library, const char *name) {
    return find_variable(address, size, library, name, false);
}

status loading_find_managed(void *address, size_t *size, const void *library, const char *name) {
    return find_variable(address, size, library, name, true);
}

// Returns how many there are, whatever the room.
static unsigned list_kernels(struct library *library, void **handles, unsigned room) {
    unsigned count = 0;
    EACH(each, &library_ptx(library)->functions) {
        const struct ptx_function *function = *each;
        if (function->is_kernel && function->has_body && !function->is_superseded && count++ < room)
            *handles++ = library_function(library, function->name)->handle;
    }
    return count;
}

status loading_count_kernels(unsigned *count, const void *library) {
    struct library *found = NULL;
    TRY(resolve(library, &found));
    return ANSWER(count, list_kernels(found, NULL, 0));
}

status loading_list_kernels(void *kernels, unsigned room, const void *library) {
    struct library *found = NULL;
    TRY(resolve(library, &found));
    if (!kernels)
        return call_fail_null("kernels");
    list_kernels(found, kernels, room);
    return cudaSuccess;
}
