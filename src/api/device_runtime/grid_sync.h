// grid_sync.h: the device runtime's barrier for a whole grid, which Numba calls.
// NVIDIA supplies it as machine code alone.
#pragma once

#include "image/image.h"

// Adds a unit that defines it, if one of the others calls it.
void grid_sync_supply(struct image_ptx *ptx);
