// Memory that kernels may use although the program did not allocate it from CUDA: its own pages,
// virtual memory, and what other processes and APIs share with it.
#include "gpu/forward/forward.h"
#include "gpu/memory/allocations.h"
#include "gpu/streams/order.h"

static void track(struct call_in_flight *call, enum allocation_source source, enum object_kind kind,
                  uint64_t base, uint64_t size) {
    const struct host_stack *stack = stack_of(call);
    engine_lock();
    struct gpu_allocation *allocation = allocations_add(source, kind, base, size, 0);
    allocation->object.allocated.host = stack;
    allocation->context = context_current();
    allocation->is_freed_by_program = !strcmp(call->name, "cuMemPoolImportPointer") ||
                                      !strcmp(call->name, "cuExternalMemoryGetMappedBuffer");
    engine_unlock();
}

static void forget(struct call_in_flight *call, uint64_t base) {
    const struct host_stack *stack = stack_of(call);
    engine_lock();
    struct gpu_allocation *allocation = allocation_at(base);
    if (allocation && !allocation->object.is_freed)
        allocation_mark_freed(allocation, stack);
    engine_unlock();
}

// On some systems the device has its own address for the pages.
static CUresult register_host(struct call_in_flight *call, void *host, size_t size) {
    CUresult result = forward(call);
    CUdeviceptr address = 0;
    if (!result && !driver.cuMemHostGetDevicePointer(&address, host, 0))
        track(call, SOURCE_ALLOCATOR, OBJECT_REGISTERED, address, size);
    return result;
}

static CUresult unregister_host(struct call_in_flight *call, void *host) {
    CUdeviceptr address = 0;
    driver.cuMemHostGetDevicePointer(&address, host, 0);
    order_host_waits_for_all();
    CUresult result = forward(call);
    if (!result)
        forget(call, address);
    return result;
}

// Write-combined memory has such an address everywhere.
static CUresult get_device_pointer(struct call_in_flight *call, const CUdeviceptr *address,
                                   void *host) {
    CUresult result = forward(call);
    engine_lock();
    const struct gpu_allocation *original = result ? NULL : allocation_at((uint64_t)host),
                                *alias = original ? allocation_at(*address) : NULL;
    bool is_new = original && (!alias || alias->object.is_freed);
    struct object object = is_new ? original->object : (struct object){0};
    engine_unlock();
    if (is_new)
        track(call, SOURCE_IMPORT, object.kind, *address - ((uint64_t)host - object.base),
              object.size);
    return result;
}

static CUresult import(struct call_in_flight *call, const CUdeviceptr *address) {
    CUresult result = forward(call);
    CUdeviceptr base = 0;
    size_t size = 0;
    if (!result && !driver.cuMemGetAddressRange(&base, &size, *address))
        track(call, SOURCE_IMPORT, OBJECT_DEVICE, base, size);
    return result;
}

// The driver counts how often a handle was opened, so only it knows whether the memory is gone.
static CUresult close_import(struct call_in_flight *call, CUdeviceptr address) {
    CUresult result = forward(call);
    if (!result && driver.cuMemGetAddressRange(NULL, NULL, address))
        forget(call, address);
    return result;
}

static CUresult import_external(struct call_in_flight *call, const CUdeviceptr *address,
                                CUexternalMemory memory,
                                const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *description) {
    (void)memory;
    CUresult result = forward(call);
    if (!result)
        track(call, SOURCE_IMPORT, OBJECT_DEVICE, *address, description->size);
    return result;
}

static CUresult import_graphics(struct call_in_flight *call, const CUdeviceptr *address) {
    size_t own_size = 0;
    call->arguments[1] = call->arguments[1] ?: (uint64_t)&own_size;
    const size_t *size = (const size_t *)call->arguments[1];
    CUresult result = forward(call);
    if (!result && address)
        track(call, SOURCE_IMPORT, OBJECT_DEVICE, *address, *size);
    return result;
}

// Another process may write it from now on, and take part in what its kernels do.
static CUresult export(struct call_in_flight *call, const void *handle, CUdeviceptr address) {
    (void)handle;
    engine_lock();
    struct gpu_allocation *allocation = allocation_at(address);
    if (allocation) {
        allocation->unwritten.count = 0;
        allocation->is_exported = true;
    }
    engine_unlock();
    return forward(call);
}

static CUresult change_mapping(struct call_in_flight *call, CUdeviceptr base, size_t size) {
    const struct host_stack *stack = stack_of(call);
    CUresult result = forward(call);
    engine_lock();
    if (strcmp(call->name, "cuMemMap") != 0) // which may wait for the device
        order_note_unseen_signal();
    if (!result)
        (strcmp(call->name, "cuMemMap") ? allocations_unmap : allocations_map)(base, size, stack);
    engine_unlock();
    return result;
}

const struct hook import_hooks[] = {
    HOOK(cuMemHostRegister, register_host),
    HOOK(cuMemHostUnregister, unregister_host),
    HOOK_V2(cuMemHostGetDevicePointer, get_device_pointer),
    HOOK(cuIpcGetMemHandle, export),
    HOOK(cuIpcOpenMemHandle, import),
    HOOK(cuIpcCloseMemHandle, close_import),
    HOOK(cuMemPoolExportPointer, export),
    HOOK(cuMemPoolImportPointer, import),
    HOOK(cuExternalMemoryGetMappedBuffer, import_external),
    HOOK_V2(cuGraphicsResourceGetMappedPointer, import_graphics),
    HOOK(cuMemMap, change_mapping),
    HOOK(cuMemUnmap, change_mapping),
    {0},
};
