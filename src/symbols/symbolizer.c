#include "symbols/symbolizer.h"

struct binary *symbolizer_open(struct symbolizer *symbolizer, const char *path) {
    struct binary ***known = (struct binary ***)map_place_string(&symbolizer->binaries, path);
    if (!*known) {
        *known = ARENA_NEW(&symbolizer->binaries.keys, struct binary *);
        **known = binary_open(path, symbolizer->debug_folders);
    }
    return **known;
}

void symbolize(struct symbolizer *symbolizer, const char *path, uint64_t address,
               symbol_frames *frames) {
    struct binary *binary = symbolizer_open(symbolizer, path);
    if (binary)
        binary_symbolize(binary, address, frames);
    else
        vec_push(frames, (struct symbol_frame){0});
}

void symbolizer_deinit(struct symbolizer *symbolizer) {
    for (size_t i = 0; i < symbolizer->binaries.capacity; i++)
        if (symbolizer->binaries.entries[i].value)
            binary_close(*(struct binary **)symbolizer->binaries.entries[i].value);
    map_deinit(&symbolizer->binaries);
}
