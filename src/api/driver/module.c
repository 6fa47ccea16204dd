// The driver's entry points for modules, libraries and kernels. A library is a module here, and a
// kernel is a function, since there is only one device.
#include "api/handle.h"
#include "api/limits.h"
#include "image/image.h"

#include <errno.h>

static status load(void *handle_pointer, const void *image, size_t size) {
    void **handle = handle_pointer;
    if (!image)
        return call_fail_null("image");
    struct library *library = library_create(image, size, NULL);
    TRY(library_load(library));
    return ANSWER(handle, handle_create(HANDLE_LIBRARY, library));
}

static status load_file(void *handle_pointer, const char *path) {
    if (!path)
        return call_fail_null("fname");
    struct text image = {0};
    status result =
        text_read_file(&image, path)
            ? load(handle_pointer, text_string(&image), image.length)
            : call_fail(cudaErrorFileNotFound, "cannot read %s: %s", path, strerror(errno));
    text_deinit(&image);
    return result;
}

static status unload(const void *handle) {
    struct library *library = NULL;
    TRY(handle_resolve(HANDLE_LIBRARY, handle, &library));
    library_destroy(library);
    handle_destroy(handle);
    return cudaSuccess;
}

static status find_function(void *handle_pointer, const void *library_handle, const char *name) {
    struct library *library = NULL;
    void **handle = handle_pointer;
    TRY(handle_resolve(HANDLE_LIBRARY, library_handle, &library));
    if (!name)
        return call_fail_null("name");
    if (!library_has_kernel(library, name))
        return call_fail(
            cudaErrorSymbolNotFound,
            "the module has no kernel named %s; one that is not extern \"C\" has a mangled name",
            name);
    return ANSWER(handle, library_function(library, name)->handle);
}

static status find_variable(CUdeviceptr *address, size_t *size, const void *library_handle,
                            const char *name) {
    struct library *library = NULL;
    struct object *object = NULL;
    TRY(handle_resolve(HANDLE_LIBRARY, library_handle, &library));
    if (!name)
        return call_fail_null("name");
    TRY(library_variable(library, name, &object));
    if (address)
        *address = object->base;
    if (size)
        *size = object->size;
    return cudaSuccess;
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
    return DRIVER_CALL(load_file(module, path));
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return DRIVER_CALL(load(module, image, IMAGE_SIZE_UNKNOWN));
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
    return DRIVER_CALL(load(module, image, IMAGE_SIZE_UNKNOWN));
}

// The options tune a compiler that the CPU engine does not have; its logs stay empty.
CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
    for (unsigned i = 0; i < count; i++)
        if ((options[i] == CU_JIT_INFO_LOG_BUFFER || options[i] == CU_JIT_ERROR_LOG_BUFFER) &&
            values[i])
            *(char *)values[i] = '\0';
    return DRIVER_CALL(load(module, image, IMAGE_SIZE_UNKNOWN));
}

CUresult cuModuleUnload(CUmodule module) {
    return DRIVER_CALL(unload(module));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    return DRIVER_CALL(find_function(function, module, name));
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
    return DRIVER_CALL(find_variable(address, size, module, name));
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count) {
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    return DRIVER_QUERY(load(library, image, IMAGE_SIZE_UNKNOWN));
}

CUresult cuLibraryUnload(CUlibrary library) {
    return DRIVER_QUERY(unload(library));
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    return DRIVER_QUERY(find_function(kernel, library, name));
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library,
                            const char *name) {
    return DRIVER_CALL(find_variable(address, size, library, name));
}

// Evaluates an expression in which `function` is what the handle stands for.
#define WITH_FUNCTION(handle, expression)                                   \
    DRIVER_CALL(({                                                          \
        struct function *function = NULL;                                   \
        handle_resolve(HANDLE_FUNCTION, handle, &function) ?: (expression); \
    }))

CUresult cuKernelGetFunction(CUfunction *handle, CUkernel kernel) {
    return WITH_FUNCTION(kernel, ANSWER(handle, function->handle));
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
    return WITH_FUNCTION(handle, function_get_attribute(function, attribute, value));
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
    return WITH_FUNCTION(handle, function_set_attribute(function, attribute, value));
}

CUresult cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache preference) {
    (void)preference;
    return WITH_FUNCTION(handle, cudaSuccess);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads,
                                                     size_t shared) {
    return WITH_FUNCTION(handle, function_occupancy(function, threads, shared, blocks));
}

static status launch(struct function *function, struct launch_request request, void **extra) {
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            request.packed = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            request.packed_size = *(const size_t *)extra[1];
    }
    request.packed_size = request.packed ? request.packed_size : 0;
    return launch_function(function, request);
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned x, unsigned y, unsigned z, unsigned shared, CUstream stream,
                        void **arguments, void **extra) {
    struct launch_request request = {
        {grid_x, grid_y, grid_z}, {x, y, z}, shared, stream, false, arguments};
    return WITH_FUNCTION(handle, launch(function, request, extra));
}

CUresult cuLaunchCooperativeKernel(CUfunction handle, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                   unsigned shared, CUstream stream, void **arguments) {
    struct launch_request request = {
        {grid_x, grid_y, grid_z}, {x, y, z}, shared, stream, true, arguments};
    return WITH_FUNCTION(handle, launch(function, request, NULL));
}

static status launch_extended(struct function *function, const CUlaunchConfig *c, void **arguments,
                              void **extra) {
    if (!c)
        return call_fail_null("config");
    struct launch_request request = {{c->gridDimX, c->gridDimY, c->gridDimZ},
                                     {c->blockDimX, c->blockDimY, c->blockDimZ},
                                     c->sharedMemBytes,
                                     c->hStream,
                                     false,
                                     arguments};
    for (unsigned i = 0; i < c->numAttrs; i++)
        TRY(launch_apply_attribute(&request, &c->attrs[i]));
    return launch(function, request, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction handle, void **arguments,
                          void **extra) {
    return WITH_FUNCTION(handle, launch_extended(function, config, arguments, extra));
}
