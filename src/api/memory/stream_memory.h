// stream_memory.h: allocating and freeing in a stream's order, or in a graph's.
//
// A graph's allocation has one address for all its launches. It counts as freed except between its
// own node and whatever frees it.
#pragma once

#include "api/stream/task.h"

// `pool` may be NULL, for the stream's device's current one.
status stream_memory_allocate(void *pointer_to_pointer, size_t size, CUmemoryPool pool,
                              CUstream stream);
status stream_memory_free(uint64_t address, CUstream stream);

// The commands of graph nodes. The first gives back the address in its parameters.
status stream_memory_allocation_command(CUDA_MEM_ALLOC_NODE_PARAMS *parameters,
                                        struct command **command);
status stream_memory_free_command(uint64_t address, struct command **command);
CUDA_MEM_ALLOC_NODE_PARAMS stream_memory_of(const struct command *command);
