// The driver's entry points for virtual memory management.
#include "api/memory/virtual_memory.h"

static status no_flags(unsigned long long flags) {
    return flags ? call_fail_flags((unsigned)flags) : cudaSuccess;
}

static status require_descriptor(CUmemAllocationHandleType type) {
    return type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
               ? cudaSuccess
               : call_fail(cudaErrorNotSupported, "memory is shared only by file descriptors");
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option UNUSED) {
    return DRIVER_QUERY(properties ? ANSWER(granularity, VIRTUAL_MEMORY_GRANULE)
                                   : call_fail_null("prop"));
}

// The wanted address is only a hint, and what lies next to a range is never free here.
CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment,
                             CUdeviceptr wanted UNUSED, unsigned long long flags) {
    return DRIVER_QUERY(no_flags(flags) ?: virtual_memory_reserve(address, size, alignment));
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
    return DRIVER_QUERY(virtual_memory_unreserve(address, size));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags) {
    return DRIVER_QUERY(no_flags(flags) ?: virtual_memory_create(handle, size, properties));
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    return DRIVER_QUERY(virtual_memory_release(handle));
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address) {
    return DRIVER_QUERY(virtual_memory_retain(handle, (CUdeviceptr)address));
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                CUmemGenericAllocationHandle handle) {
    return DRIVER_QUERY(virtual_memory_properties(properties, handle));
}

CUresult cuMemExportToShareableHandle(void *file, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
    return DRIVER_QUERY(no_flags(flags) ?: require_descriptor(type) ?: virtual_memory_export(file, handle));
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *file,
                                        CUmemAllocationHandleType type) {
    return DRIVER_QUERY(require_descriptor(type)
                            ?: virtual_memory_import(handle, (int)(intptr_t)file));
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    return DRIVER_QUERY(no_flags(flags) ?: virtual_memory_map(address, size, offset, handle));
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    return DRIVER_QUERY(virtual_memory_unmap(address, size));
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *descriptions,
                        size_t count) {
    return DRIVER_QUERY(virtual_memory_set_access(address, size, descriptions, count));
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                        CUdeviceptr address) {
    return DRIVER_QUERY(virtual_memory_get_access(flags, location, address));
}
