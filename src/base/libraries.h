// libraries.h: the shared libraries that are not the user's, by their file names.
#pragma once

#include <stdbool.h>

bool is_system_library(const char *path);
bool is_sanitizer_runtime(const char *path); // of the host's compiler
// The driver, the runtime, or either kind below.
bool is_nvidia_library(const char *path);
// cuBLAS and its like, which launch kernels and keep device memory of their own.
bool is_nvidia_kernel_library(const char *path);
bool is_nvidia_compiler(const char *path);
