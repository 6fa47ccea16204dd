// own_memory.h: the memory that the engine takes for itself, which neither a checked kernel nor a
// call of the program's may reach. Callers hold the lock, and the context is current.
#pragma once

#include "gpu/context.h"

// Zeroed memory that lasts as long as the context. Host memory lasts for ever. Zero on failure.
uint64_t own_device_memory(struct gpu_context *context, size_t size);
void *own_host_memory(struct gpu_context *context, size_t size, uint64_t *device_address);
// A large piece, not zeroed, which is in host memory if the device has no room.
uint64_t own_chunk(struct gpu_context *context, size_t size);

uint64_t own_device_chunk(struct gpu_context *context, size_t size); // or else 0
void own_memory_free(uint64_t device_chunk);
bool own_memory_holds(uint64_t address);
uint64_t own_device_bytes(const struct gpu_context *context);

// Gives up all that the engine can do without, in every context, which may mean waiting for the
// program's work. Returns whether there was any. The lock need not be held.
bool own_memory_give_back(void);
