// host_file.h: what an executable or shared library says of the CUDA runtime inside it.
#pragma once

#include "base/cursor.h"

#include <elf.h>

// Every static copy of the runtime defines the first; the others came with those versions.
#define RUNTIME_MARKER "__cudaRegisterFatBinary"
#define CUDA_12_MARKER "cudaGetDeviceProperties_v2"
#define CUDA_13_MARKER "cudaLogsCurrent"

typedef void function_visitor(const char *name, uint64_t address, uint64_t size, void *context);

// Visits the functions that the file defines in its SHT_SYMTAB or SHT_DYNSYM table.
void visit_functions(const char *path, uint32_t table_type, function_visitor *visit, void *context);

// Whether the file is ELF for some processor other than x86-64.
bool is_for_other_processor(const char *path);
