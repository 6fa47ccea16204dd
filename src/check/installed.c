#include "check/installed.h"

#include "base/libraries.h"
#include "check/checks.h"
#include "check/host_stack.h"

static bool contains_any(const char *text, const char *const *parts) {
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

const char *native_caller(void) {
    const struct host_stack *stack = host_stack_capture(NULL);
    for (size_t i = 0; i < stack->count; i++) {
        const char *module = stack->frames[i].module ?: "";
        if (!starts_with(path_basename(module), "libcudart.") &&
            !starts_with(path_basename(module), "libcuda."))
            return module;
    }
    return "";
}

// Bindings only pass the user's calls on.
bool is_installed_library(const char *path) {
    static const char *const FOLDERS[] = {"/site-packages/", "/dist-packages/", NULL};
    static const char *const BINDINGS[] = {
        "/libffi", "_ctypes", "_cffi", "/cuda/bindings/", "/cupy_backends/", "/pycuda/", NULL};
    return is_nvidia_kernel_library(path) ||
           ((contains_any(path, FOLDERS) || starts_with(path, "/usr/lib")) &&
            strstr(path_basename(path), ".so") && !contains_any(path, BINDINGS));
}

void excuse_library_failure(struct finding_builder *builder, const char *call) {
    // No library expects these to fail, and the user's arguments may be the cause.
    static const char *const WORK[] = {"aunch", "Memcpy", "Memset", "Free", "Synchronize", NULL};
    if (!checks.is_strict && !contains_any(call, WORK) && is_installed_library(native_caller()))
        builder_make_note(builder, native_caller());
}
