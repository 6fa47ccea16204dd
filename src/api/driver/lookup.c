// Finding driver entry points by name at run time.
#include "api/call.h"

#include <dlfcn.h>
#include <stdio.h>

// Each revision of each function, with the version of CUDA that brought it.
static const struct {
    const char *name;
    int version;
} REVISIONS[] = {
#include "driver_revisions.inc"
};

static void *own_symbol(const char *name, int revision, const char *suffix) {
    static void *_Atomic self;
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

static CUdriverProcAddressQueryResult find_entry_point(const char *name, int version,
                                                       bool per_thread, void **found) {
    int known = 0, revision = 0;
    for (size_t i = 0; i < COUNT_OF(REVISIONS); i++) {
        bool is_same = !strcmp(name, REVISIONS[i].name);
        known += is_same;
        revision += is_same && REVISIONS[i].version <= version;
    }
    *found = NULL;
    if (known && !revision)
        return CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    if (!starts_with(name, "cu") || starts_with(name, "cuda"))
        return CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    if (per_thread)
        *found = own_symbol(name, revision, "_ptsz") ?: own_symbol(name, revision, "_ptds");
    *found = *found ?: own_symbol(name, revision, "");
    return *found ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *result) {
    if (!name || !function)
        return CUDA_ERROR_INVALID_VALUE;
    CUdriverProcAddressQueryResult outcome = find_entry_point(
        name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, function);
    if (result)
        *result = outcome;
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
