#include "base/libraries.h"

#include "base/alloc.h"

// A log may come from Windows.
static bool has_prefix(const char *path, const char *const *prefixes) {
    const char *name = strrchr(path, '\\') ? strrchr(path, '\\') + 1 : path_basename(path);
    while (*prefixes && !starts_with(name, *prefixes))
        prefixes++;
    return *prefixes;
}

bool is_system_library(const char *path) {
    static const char *const PREFIXES[] = {"libc.so",   "libc-2.",  "ld-linux", "libpthread",
                                           "libstdc++", "libgcc_s", NULL};
    return has_prefix(path, PREFIXES);
}

bool is_sanitizer_runtime(const char *path) {
    static const char *const PREFIXES[] = {"libasan.",  "liblsan.",     "libtsan.",
                                           "libubsan.", "libclang_rt.", NULL};
    return has_prefix(path, PREFIXES);
}

bool is_nvidia_kernel_library(const char *path) {
    static const char *const PREFIXES[] = {"libcublas",   "libcudnn",  "libcudss",    "libcufft",
                                           "libcufile",   "libcurand", "libcusolver", "libcusparse",
                                           "libcutensor", "libnccl",   "libnpp",      "libnvjpeg",
                                           "libnvshmem",  NULL};
    return has_prefix(path, PREFIXES);
}

bool is_nvidia_compiler(const char *path) {
    static const char *const PREFIXES[] = {"libnvrtc", "libnvJitLink", "libnvvm", NULL};
    return has_prefix(path, PREFIXES);
}

bool is_nvidia_library(const char *path) {
    static const char *const PREFIXES[] = {"libcuda.", "libcudart.", "libnvidia-", "nvcuda", NULL};
    return has_prefix(path, PREFIXES) || is_nvidia_kernel_library(path) || is_nvidia_compiler(path);
}
