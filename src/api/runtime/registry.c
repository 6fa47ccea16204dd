// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names.
#include "api/runtime/registry.h"

#include "api/device.h"
#include "api/handle.h"
#include "image/image.h"

#include <dlfcn.h>
#include <link.h>

struct variable {
    struct library *library;
    const char *name;
    void **host_pointer; // through which host code reaches a managed variable
};

struct binary {
    struct library *library;
    VEC(struct variable *) managed;
    VEC(const void *) addresses;
};

static struct map functions, variables;

status registry_function(const void *stub, struct function **function) {
    *function = handle_target(HANDLE_FUNCTION, stub);
    if (*function || (*function = map_get(&functions, &stub, sizeof stub)))
        return cudaSuccess;
    status code = stub ? cudaErrorInvalidResourceHandle : cudaErrorInvalidDeviceFunction;
    call_fail(code, "the pointer is not to a __global__ function");
    return code;
}

status registry_variable(const void *shadow, struct object **object) {
    const struct variable *variable = map_get(&variables, &shadow, sizeof shadow);
    if (variable)
        return library_variable(variable->library, variable->name, object);
    *object = memory_find((uint64_t)shadow);
    if (*object && (*object)->kind == OBJECT_MANAGED_VARIABLE &&
        (*object)->base == (uint64_t)shadow)
        return cudaSuccess;
    call_fail(cudaErrorInvalidSymbol, "the symbol is not a __device__ or __constant__ variable; "
                                      "pass the variable itself, not its name or a pointer");
    return cudaErrorInvalidSymbol;
}

// A large library has code for GPUs that it does not require: PTX for the newest only, and files
// of machine code that it uses only where they fit.
static unsigned architecture_needed(const void *wrapper) {
    Dl_info info;
    const struct link_map *object = NULL;
    if (!dladdr1(wrapper, &info, (void **)&object, RTLD_DL_LINKMAP) || !object->l_name[0])
        return image_oldest_architecture(wrapper);
    unsigned ptx = image_oldest_of_kind(wrapper, FATBIN_PTX),
             cubin = image_oldest_of_kind(wrapper, FATBIN_CUBIN);
    return cubin ? MIN(ptx, cubin) : ptx;
}

EXPORT struct binary *__cudaRegisterFatBinary(const void *wrapper) {
    struct binary *binary = NEW(struct binary);
    unsigned architecture = architecture_needed(wrapper);
    api_lock();
    binary->library = library_create(wrapper, IMAGE_SIZE_UNKNOWN, wrapper);
    device_require_architecture(architecture);
    api_unlock();
    return binary;
}

EXPORT void __cudaRegisterFatBinaryEnd(struct binary *binary) {
    (void)binary;
}

// The storage stays, since at exit the program's other threads and destructors may still use it.
EXPORT void __cudaUnregisterFatBinary(struct binary *binary) {
    api_lock();
    EACH(address, &binary->addresses) {
        const struct function *function = map_get(&functions, address, sizeof *address);
        const struct variable *variable = map_get(&variables, address, sizeof *address);
        if (function && function->library == binary->library)
            *map_place(&functions, address, sizeof *address) = NULL;
        if (variable && variable->library == binary->library)
            *map_place(&variables, address, sizeof *address) = NULL;
    }
    api_unlock();
}

EXPORT void __cudaRegisterFunction(struct binary *binary, const void *stub, const char *unused,
                                   const char *name) {
    (void)unused;
    api_lock();
    struct function *function = library_function(binary->library, name);
    function->stub = stub;
    // A template's stub is shared by every file that instantiates it; the first registration holds.
    void **place = map_place(&functions, &stub, sizeof stub);
    *place = *place ? *place : function;
    vec_push(&binary->addresses, stub);
    api_unlock();
}

static struct variable *add_variable(struct binary *binary, const void *shadow, const char *name) {
    struct variable *variable = NEW(struct variable);
    *variable = (struct variable){binary->library, xstrdup(name), NULL};
    api_lock();
    *map_place(&variables, &shadow, sizeof shadow) = variable;
    vec_push(&binary->addresses, shadow);
    api_unlock();
    return variable;
}

EXPORT void __cudaRegisterVar(struct binary *binary, const void *shadow, const char *unused,
                              const char *name) {
    (void)unused;
    add_variable(binary, shadow, name);
}

EXPORT void __cudaRegisterManagedVar(struct binary *binary, void **host_pointer, const char *unused,
                                     const char *name) {
    (void)unused;
    struct variable *variable = add_variable(binary, host_pointer, name);
    variable->host_pointer = host_pointer;
    vec_push(&binary->managed, variable);
}

// These describe host-side names and function tables that a virtual GPU has no use for.
EXPORT void __cudaRegisterHostVar(void) {}
EXPORT void __cudaRegisterUnifiedTable(void) {}

static status connect_managed_variables(const struct binary *binary) {
    EACH(variable, &binary->managed) {
        struct object *object = NULL;
        TRY(library_variable(binary->library, (*variable)->name, &object));
        *(*variable)->host_pointer = (void *)object->base;
    }
    return cudaSuccess;
}

// Host code calls this before it first uses a managed variable.
EXPORT char __cudaInitModule(const struct binary *binary) {
    return (char)(RUNTIME_CALL(connect_managed_variables(binary)) == cudaSuccess);
}
// NOLINTEND(bugprone-reserved-identifier)
