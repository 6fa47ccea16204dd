// symbolizer.h: from an address in a host executable or library to functions and lines.
#pragma once

#include "base/map.h"
#include "base/vec.h"

// A zeroed one is ready. It keeps each file open once it has looked in it.
struct symbolizer {
    struct map modules;
};

// The strings live as long as the symbolizer.
struct symbol_frame {
    const char *function; // mangled; NULL unless some function is known to contain the address
    const char *file;     // NULL without debug information
    uint32_t line, column;
};
typedef VEC(struct symbol_frame) symbol_frames;

// Appends at least one frame: the inlined calls, innermost first, and then the function.
// The address is as in the file, that is, without the offset at which it was loaded.
void symbolize(struct symbolizer *symbolizer, const char *path, uint64_t address,
               symbol_frames *frames);
// Where the file starts: 0 unless it is an executable that has a fixed place.
uint64_t symbolizer_lowest_address(struct symbolizer *symbolizer, const char *path);
void symbolizer_deinit(struct symbolizer *symbolizer);
