// source_lines.h: the user's source, as it is on the disk now.
#pragma once

#include "base/arena.h"

struct source_lines {
    const char **items; // without their line ends
    size_t count;
    uint32_t first; // the number of items[0]
};

// The line, with up to so many before and after it. There are none unless that line can be read.
struct source_lines read_source_lines(struct arena *arena, const char *path, uint32_t line,
                                      uint32_t before, uint32_t after);
