// The runtime's entry points for libraries that are loaded by hand.
#include "api/device.h"
#include "api/kernel/limits.h"
#include "api/kernel/loading.h"
#include "api/runtime/registry.h"

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *image,
                                enum cudaJitOption *jit_names, void **jit_values,
                                unsigned jit_count, enum cudaLibraryOption *names, void **values,
                                unsigned count) {
    (void)names, (void)values, (void)count;
    struct jit_options options = {jit_count, (const CUjit_option *)jit_names, jit_values};
    return RUNTIME_CALL(loading_from_memory(library, image, options));
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t *library, const char *path,
                                    enum cudaJitOption *jit_names, void **jit_values,
                                    unsigned jit_count, enum cudaLibraryOption *names,
                                    void **values, unsigned count) {
    (void)names, (void)values, (void)count;
    struct jit_options options = {jit_count, (const CUjit_option *)jit_names, jit_values};
    return RUNTIME_CALL(loading_from_file(library, path, options));
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
    return RUNTIME_CALL(loading_unload(library));
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *kernel, cudaLibrary_t library, const char *name) {
    return RUNTIME_CALL(loading_find_kernel(kernel, library, name));
}

cudaError_t cudaLibraryGetKernelCount(unsigned *count, cudaLibrary_t library) {
    return RUNTIME_CALL(loading_count_kernels(count, library));
}

cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t *kernels, unsigned room,
                                        cudaLibrary_t library) {
    return RUNTIME_CALL(loading_list_kernels(kernels, room, library));
}

cudaError_t cudaLibraryGetGlobal(void **address, size_t *size, cudaLibrary_t library,
                                 const char *name) {
    return RUNTIME_CALL(loading_find_variable(address, size, library, name));
}

cudaError_t cudaLibraryGetManaged(void **address, size_t *size, cudaLibrary_t library,
                                  const char *name) {
    return RUNTIME_CALL(loading_find_managed(address, size, library, name));
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute attribute,
                                            int value, int device) {
    struct function *function = NULL;
    return RUNTIME_CALL(device_check(device)                     ?:
                        registry_function(kernel, &function) ?: function_set_attribute(function, attribute, value));
}

cudaError_t cudaFuncGetParamInfo(const void *stub, size_t index, size_t *offset, size_t *size) {
    struct function *function = NULL;
    return RUNTIME_CALL(registry_function(stub, &function)
                            ?: function_parameter(function, index, offset, size));
}
