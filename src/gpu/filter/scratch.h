// scratch.h: the device memory that the filter needs for one launch: cells for what it may write,
// and a copy of what it may both read and write, from which the CPU engine can run it again.
// Callers hold the engine's lock.
#pragma once

#include "gpu/code/kept_launch.h"
#include "gpu/handover/mirror.h"

struct scratch_use {
    struct cell_map map;
    struct mirror_copy copies[MAX_CELL_OBJECTS];
    size_t copy_count;
    // The map comes first, then the cells, then the copies. Until it is placed, addresses count
    // from 0.
    uint64_t cell_bytes, bytes;
    uint64_t address;
};

// Returns false if the filter cannot follow this launch.
bool scratch_plan(struct scratch_use *use, const struct kept_launch *launch, bool keeps_cells);
// Takes the context's scratch memory, and puts its setting up in the stream. False if there is no
// room, or another launch has it.
bool scratch_take(struct scratch_use *use, const struct kept_launch *launch);
uint64_t scratch_take_bytes(struct gpu_context *context, uint64_t bytes); // or else 0
void scratch_return(struct gpu_context *context);
bool scratch_give_back(struct gpu_context *context); // to the driver; returns whether there was any
