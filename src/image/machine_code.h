// machine_code.h: what a cubin says that its functions need, which PTX does not tell.
#pragma once

#include "base/map.h"

// Each figure is 0 if it is not known.
struct machine_function {
    uint32_t registers;
    uint32_t frame_bytes, stack_bytes; // the second, of a kernel, is for all but recursive calls
    uint64_t shared_bytes;
};

// A zeroed one is empty.
struct machine_code {
    struct map functions;      // by name
    struct map shared_offsets; // by a variable's name, plus one; only with -G
    struct map globals;        // each __device__ variable's name, by itself
};

// Whatever is damaged is left out.
void machine_code_read(const void *cubin, size_t size, struct machine_code *code);
void machine_code_deinit(struct machine_code *code);
