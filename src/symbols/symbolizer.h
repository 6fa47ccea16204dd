// symbolizer.h: keeps each binary open once it has been looked in. A zeroed one is ready.
#pragma once

#include "symbols/binary.h"

struct symbolizer {
    struct map binaries;
    const char *debug_folders; // as for binary_open
};

struct binary *symbolizer_open(struct symbolizer *symbolizer, const char *path); // or NULL
// As binary_symbolize. A file that cannot be read gives one empty frame.
void symbolize(struct symbolizer *symbolizer, const char *path, uint64_t address,
               symbol_frames *frames);
void symbolizer_deinit(struct symbolizer *symbolizer);
