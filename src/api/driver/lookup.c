// Finding driver entry points by name at run time.
#include "api/call.h"

#include <dlfcn.h>
#include <stdio.h>

enum { NEWEST_REVISION = 4 };

// Revisions that came with CUDA 13, whose signatures a caller of an older version does not expect.
static const struct {
    const char *name;
    int older_revision;
} REVISED_IN_13[] = {{"cuCtxCreate", 2}, {"cuCtxGetDevice", 1}, {"cuCtxSynchronize", 1}};

static void *own_symbol(const char *name, int revision, const char *suffix) {
    static void *self;
    Dl_info info;
    if (!self && dladdr((const void *)own_symbol, &info))
        self = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    char symbol[128];
    if (revision > 1)
        snprintf(symbol, sizeof symbol, "%s_v%d%s", name, revision, suffix);
    else
        snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
    void *found = dlsym(self, symbol);
    dlerror();
    return found;
}

static void *find_entry_point(const char *name, int version, bool per_thread) {
    int revision = NEWEST_REVISION;
    for (size_t i = 0; i < COUNT_OF(REVISED_IN_13); i++)
        if (version < 13000 && !strcmp(name, REVISED_IN_13[i].name))
            revision = REVISED_IN_13[i].older_revision;
    void *found = NULL;
    for (; revision && !found && starts_with(name, "cu"); revision--) {
        if (per_thread && !(found = own_symbol(name, revision, "_ptsz")))
            found = own_symbol(name, revision, "_ptds");
        found = found ? found : own_symbol(name, revision, "");
    }
    return found;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *result) {
    if (!name || !function)
        return CUDA_ERROR_INVALID_VALUE;
    *function =
        find_entry_point(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    if (result)
        *result = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

static status look_up(const char *name, void **function, int version, unsigned long long flags,
                      enum cudaDriverEntryPointQueryResult *result) {
    if (!flags && call_uses_per_thread_stream)
        flags = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    if (cuGetProcAddress(name, function, version, flags, (CUdriverProcAddressQueryResult *)result))
        return call_fail_null(name ? "funcPtr" : "symbol");
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *result) {
    return RUNTIME_QUERY(look_up(name, function, (int)version, flags, result));
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *result) {
    return RUNTIME_QUERY(look_up(name, function, CUDA_VERSION, flags, result));
}

// Only NVIDIA's own runtime asks for the driver's private tables, so the caller is a copy of it
// that was not taken over. The supervisor works out why.
CUresult cuGetExportTable(const void **table, const CUuuid *id) {
    (void)id;
    if (table)
        *table = NULL;
    const char *file = host_module_at(__builtin_return_address(0));
    call_enter(__func__, LAYER_DRIVER, NEEDS_NOTHING);
    notice(MESSAGE_FOREIGN_RUNTIME, "%s", file ? file : "the program");
    return (CUresult)call_leave(call_fail_quietly(cudaErrorNotSupported));
}
