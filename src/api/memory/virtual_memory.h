// virtual_memory.h: the driver's virtual memory management.
//
// A reserved range is one object to the engine. Physical memory is a file in memory, mapped into
// that object's storage, so it keeps its contents and can have several addresses at once.
#pragma once

#include "api/call.h"

enum { VIRTUAL_MEMORY_GRANULE = 2 << 20 };

status virtual_memory_reserve(CUdeviceptr *address, size_t size, size_t alignment);
status virtual_memory_unreserve(CUdeviceptr address, size_t size);
// Drops a reserved range's mappings, as it is freed.
void virtual_memory_forget(struct object *object);

status virtual_memory_create(CUmemGenericAllocationHandle *handle, size_t size,
                             const CUmemAllocationProp *properties);
status virtual_memory_release(CUmemGenericAllocationHandle handle);
status virtual_memory_retain(CUmemGenericAllocationHandle *handle, CUdeviceptr address);
status virtual_memory_properties(CUmemAllocationProp *properties,
                                 CUmemGenericAllocationHandle handle);
status virtual_memory_export(int *file, CUmemGenericAllocationHandle handle);
status virtual_memory_import(CUmemGenericAllocationHandle *handle, int file);

status virtual_memory_map(CUdeviceptr address, size_t size, size_t offset,
                          CUmemGenericAllocationHandle handle);
status virtual_memory_unmap(CUdeviceptr address, size_t size);
status virtual_memory_set_access(CUdeviceptr address, size_t size,
                                 const CUmemAccessDesc *descriptions, size_t count);
status virtual_memory_get_access(unsigned long long *flags, const CUmemLocation *location,
                                 CUdeviceptr address);

// About a byte of a reserved range.
struct granule {
    struct physical *physical; // NULL if it is not mapped
    uint32_t readers, writers; // a bit for each device
    bool starts_mapping;
};
const struct granule *virtual_memory_granule(const struct object *object, uint64_t offset);
bool virtual_memory_is_used(void);
