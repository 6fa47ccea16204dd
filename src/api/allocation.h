// allocation.h: allocating, freeing and asking about memory from the host.
#pragma once

#include "api/call.h"

#define KIND_BIT(kind) (1U << OBJECT_##kind)

status allocation_create(enum object_kind kind, size_t size, void *pointer_to_pointer);
status allocation_create_pinned(size_t size, unsigned flags, void **pointer);
status allocation_create_managed(size_t size, unsigned flags, void *pointer_to_pointer);
status allocation_create_pitched(size_t width, size_t height, size_t *pitch,
                                 void *pointer_to_pointer);
status allocation_create_async(size_t size, CUstream stream, void *pointer_to_pointer);

// `kinds` is the set of KIND_BIT that the entry point may free.
status allocation_free(uint64_t address, unsigned kinds);
status allocation_free_async(uint64_t address, CUstream stream);
void allocation_free_all(void);
// A free that failed only because it came after shutdown is not also a leak.
void allocation_excuse(uint64_t address);

status allocation_register(void *host, size_t size);
status allocation_unregister(void *host);

// The live object that holds the address, or NULL.
struct object *allocation_at(uint64_t address);
status allocation_device_pointer(void *host, void *pointer_to_pointer);
status allocation_host_flags(void *host, unsigned *flags);
status allocation_require_managed(uint64_t address, size_t size);
