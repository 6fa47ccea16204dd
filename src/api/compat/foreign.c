#include "api/compat/foreign.h"

#include "base/libraries.h"

#include <dlfcn.h>
#include <execinfo.h>

enum { MAX_FRAMES = 64 };

static bool has_refused;

bool foreign_has_refused(void) {
    return has_refused;
}

// Nobody knows which buffers the call would have filled, and the program may well give up.
static void excuse(struct object *object, void *unused) {
    (void)unused;
    checks_assume_written((struct span){object, 0, object->size}, true);
}

status foreign_refuse_call(const char *function) {
    has_refused = true;
    memory_visit_live(excuse, NULL);
    checks.enabled &= ~CHECK_BIT(LEAK);
    return call_refuse(cudaErrorNotSupported,
                       "%s needs NVIDIA's machine code, which the CPU engine cannot run, so it "
                       "failed; check the program on a GPU, with --engine gpu",
                       function);
}

// The function by which the program entered one of NVIDIA's libraries, or failing that the library.
static const char *library_call_in_progress(void) {
    void *frames[MAX_FRAMES];
    const char *name = NULL;
    for (int i = 0, count = backtrace(frames, MAX_FRAMES); i < count; i++) {
        Dl_info info;
        if (dladdr((char *)frames[i] - 1, &info) && is_nvidia_kernel_library(info.dli_fname))
            name = info.dli_sname ?: name ?: path_basename(info.dli_fname);
    }
    return name;
}

// Only NVIDIA's own code asks for the driver's private tables. Unless that is a library, it is a
// copy of the runtime that was not taken over, and the supervisor works out why.
static status refuse_table(const void **table, const void *caller) {
    if (table)
        *table = NULL;
    const char *function = library_call_in_progress();
    if (function)
        return foreign_refuse_call(function);
    const char *file = host_module_at(caller) ?: "the program";
    // The compilers ask for the driver's cache of compiled code, and do without it.
    if (!is_nvidia_compiler(file))
        notice(MESSAGE_FOREIGN_RUNTIME, "%s", file);
    return call_fail_quietly(cudaErrorNotSupported);
}

CUresult cuGetExportTable(const void **table, const CUuuid *id) {
    (void)id;
    return (CUresult)CALL(LAYER_DRIVER, NEEDS_NOTHING,
                          refuse_table(table, __builtin_return_address(0)));
}

// A library that is linked statically shares the program's runtime, and asks through that.
cudaError_t cudaGetExportTable(const void **table, const cudaUUID_t *id) {
    (void)id;
    if (table)
        *table = NULL;
    return CALL(LAYER_RUNTIME, NEEDS_NOTHING,
                foreign_refuse_call(library_call_in_progress() ?: "a call into a CUDA library"));
}

// The takeover leads here the functions that are newer than our headers.
EXPORT status warpcheck_refuse_call(const char *function) {
    return call_unimplemented(function);
}
