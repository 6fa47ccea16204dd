// The driver's entry points for modules and libraries.
#include "api/handle.h"
#include "api/kernel/library.h"
#include "api/kernel/loading.h"

static const struct jit_options NO_OPTIONS;

static status bind_module(const CUmodule *module) {
    library_bind(handle_target(HANDLE_LIBRARY, *module));
    return cudaSuccess;
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
    return DRIVER_CALL(loading_from_file(module, path, NO_OPTIONS) ?: bind_module(module));
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return DRIVER_CALL(loading_from_memory(module, image, NO_OPTIONS) ?: bind_module(module));
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
    return DRIVER_CALL(loading_from_memory(module, image, NO_OPTIONS) ?: bind_module(module));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *names, void **values) {
    struct jit_options options = {count, names, values};
    return DRIVER_CALL(loading_from_memory(module, image, options) ?: bind_module(module));
}

CUresult cuModuleUnload(CUmodule module) {
    return DRIVER_CALL(loading_unload(module));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    return DRIVER_CALL(loading_find_kernel(function, module, name));
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
    return DRIVER_CALL(loading_find_variable(address, size, module, name));
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module) {
    return DRIVER_CALL(loading_count_kernels(count, module));
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned room, CUmodule module) {
    return DRIVER_CALL(loading_list_kernels(functions, room, module));
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
    return DRIVER_QUERY(ANSWER(mode, CU_MODULE_LAZY_LOADING));
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_names,
                           void **jit_values, unsigned jit_count, CUlibraryOption *names,
                           void **values, unsigned count) {
    (void)names, (void)values, (void)count;
    struct jit_options options = {jit_count, jit_names, jit_values};
    return DRIVER_QUERY(loading_from_memory(library, image, options));
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_names,
                               void **jit_values, unsigned jit_count, CUlibraryOption *names,
                               void **values, unsigned count) {
    (void)names, (void)values, (void)count;
    struct jit_options options = {jit_count, jit_names, jit_values};
    return DRIVER_QUERY(loading_from_file(library, path, options));
}

CUresult cuLibraryUnload(CUlibrary library) {
    return DRIVER_QUERY(loading_unload(library));
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) {
    struct library *found = NULL;
    return DRIVER_CALL(handle_resolve(HANDLE_LIBRARY, library, &found)
                           ?: ANSWER(module, library_handle(found)));
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    return DRIVER_QUERY(loading_find_kernel(kernel, library, name));
}

CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary library) {
    return DRIVER_QUERY(loading_count_kernels(count, library));
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned room, CUlibrary library) {
    return DRIVER_QUERY(loading_list_kernels(kernels, room, library));
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library,
                            const char *name) {
    return DRIVER_CALL(loading_find_variable(address, size, library, name));
}

CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary library,
                             const char *name) {
    return DRIVER_QUERY(loading_find_managed(address, size, library, name));
}
