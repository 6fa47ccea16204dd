// sources.h: the source files that went into a binary, by its symbols and debug information.
#pragma once

#include "symbols/binary.h"

// The strings live as long as the binary.
struct binary_source {
    const char *name;
    const char *path;        // NULL unless it has debug information
    bool is_cuda;            // compiled by nvcc as CUDA
    uint64_t fatbin_address; // of its device code, if the symbols say
};
typedef VEC(struct binary_source) binary_source_list;

// Leaves out the C library's start-up files and NVIDIA's static runtime.
void binary_sources(struct binary *binary, binary_source_list *sources);
