// patch.h: overwrites a mapped object's CUDA entry points with jumps to libwarpcheck's, before any
// of its code has run. Only the dynamic linker's thread calls these, under its lock.
#pragma once

#include "base/map.h"

#include <link.h>

#define REFUSE_CUDA_CALL "warpcheck_refuse_call"

// `core` has libwarpcheck's functions by name. An object that cannot be patched is left alone: it
// goes on to ask our driver for its private tables, which reports it.
void patch_static_runtime(const struct link_map *object, const struct map *core);
