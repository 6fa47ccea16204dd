#include "api/memory/virtual_memory.h"

#include "api/context.h"
#include "api/device.h"
#include "api/handle.h"
#include "api/memory/allocation.h"
#include "api/stream/stream.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { GRANULE = VIRTUAL_MEMORY_GRANULE };

struct physical {
    void *handle;
    int file;
    size_t size;
    size_t users, mapped_granules;
    CUmemAllocationProp properties;
    bool may_be_written; // other than through its first mapping
    struct span first_mapping;
};

// Whole granules of one reserved range.
struct range {
    struct object *object;
    struct granule *items;
    size_t count;
};

static bool is_used;

bool virtual_memory_is_used(void) {
    return is_used;
}

const struct granule *virtual_memory_granule(const struct object *object, uint64_t offset) {
    return &object->allocation->granules[offset / GRANULE];
}

static status check_size(const char *what, uint64_t size) {
    return size && size % GRANULE == 0
               ? cudaSuccess
               : call_fail(cudaErrorInvalidValue, "the %s is not a positive multiple of %s bytes",
                           what, GROUPED(GRANULE));
}

static status find_range(CUdeviceptr address, size_t size, struct range *range) {
    struct object *object = allocation_at(address);
    *range = (struct range){0};
    call_concerns(object);
    if (!object || !allocation_is_reserved(object) ||
        size > object->size - (address - object->base))
        return call_fail(cudaErrorInvalidValue,
                         "the range is not within one from cuMemAddressReserve");
    TRY(check_size("address", address) ?: check_size("size", size));
    *range = (struct range){
        object, object->allocation->granules + (address - object->base) / GRANULE, size / GRANULE};
    return cudaSuccess;
}

static status find_mapped_range(CUdeviceptr address, size_t size, struct range *range) {
    TRY(find_range(address, size, range));
    EACH(granule, range)
        if (!granule->physical)
            return call_fail(cudaErrorInvalidValue, "part of the range is not mapped");
    return cudaSuccess;
}

status virtual_memory_reserve(CUdeviceptr *address, size_t size, size_t alignment) {
    struct object *object = NULL;
    TRY(check_size("size", size));
    if (alignment & (alignment - 1))
        return call_fail(cudaErrorInvalidValue, "the alignment is not a power of two");
    if (alignment > SLOT_ADDRESS(0, ALLOCATION) - ALLOCATION_WINDOW)
        return call_refuse(cudaErrorNotSupported,
                           "the CPU engine aligns reserved addresses to 4 MiB at most");
    TRY(ANSWER(address, 0));
    TRY(allocation_reserve(size, &object));
    object->allocation->granules = NEW_ARRAY(struct granule, size / GRANULE);
    is_used = true;
    *address = object->base;
    return cudaSuccess;
}

static int device_of(const struct physical *physical) {
    return physical->properties.location.id;
}

static void free_if_unused(struct physical *physical) {
    if (physical->users || physical->mapped_granules)
        return;
    allocation_count(device_of(physical), -(int64_t)physical->size);
    handle_destroy(physical->handle);
    close(physical->file);
    free(physical);
}

static void clear(struct range range) {
    EACH(granule, &range) {
        struct physical *physical = granule->physical;
        *granule = (struct granule){0};
        if (!physical)
            continue;
        physical->first_mapping.object = NULL;
        physical->mapped_granules--;
        free_if_unused(physical);
    }
}

void virtual_memory_forget(struct object *object) {
    clear((struct range){object, object->allocation->granules, object->size / GRANULE});
    free(object->allocation->granules);
}

status virtual_memory_unreserve(CUdeviceptr address, size_t size) {
    struct range range;
    TRY(find_range(address, size, &range));
    if (!range.object || size != range.object->size)
        return call_fail(cudaErrorInvalidValue, "the range is not the whole of what was reserved");
    EACH(granule, &range)
        if (granule->physical)
            return call_fail(cudaErrorInvalidValue, "part of the range is still mapped");
    allocation_release(range.object, call_stack(NULL));
    return cudaSuccess;
}

static status check_properties(const CUmemAllocationProp *properties) {
    if (!properties)
        return call_fail_null("prop");
    if (properties->type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return call_fail(cudaErrorInvalidValue, "the type must be CU_MEM_ALLOCATION_TYPE_PINNED");
    if (properties->location.type > CU_MEM_LOCATION_TYPE_DEVICE)
        return call_refuse(
            cudaErrorNotSupported,
            "the CPU engine manages virtual memory only on devices, not on the host");
    return device_check_location(properties->location);
}

static status add_physical(CUmemGenericAllocationHandle *handle, struct physical contents) {
    if (contents.file < 0)
        return call_refuse(cudaErrorMemoryAllocation,
                           "each allocation from cuMemCreate takes a file descriptor, and none is "
                           "left; raise the limit with ulimit -n");
    struct physical *physical = NEW(struct physical);
    *physical = contents;
    physical->users = 1;
    physical->handle = handle_create(HANDLE_PHYSICAL, physical);
    allocation_count(device_of(physical), (int64_t)physical->size);
    *handle = (uintptr_t)physical->handle;
    return cudaSuccess;
}

status virtual_memory_create(CUmemGenericAllocationHandle *handle, size_t size,
                             const CUmemAllocationProp *properties) {
    TRY(check_properties(properties));
    TRY(check_size("size", size) ?: ANSWER(handle, 0));
    TRY(allocation_check_room(properties->location.id, OBJECT_DEVICE, size));
    int file = memfd_create("warpcheck device memory", MFD_CLOEXEC);
    if (file >= 0 && ftruncate(file, (off_t)size)) {
        close(file);
        return call_refuse(
            cudaErrorMemoryAllocation,
            "cannot make a file in memory of %s bytes; raise the limit with ulimit -f",
            GROUPED(size));
    }
    return add_physical(handle,
                        (struct physical){.file = file, .size = size, .properties = *properties});
}

static status resolve(CUmemGenericAllocationHandle handle, struct physical **physical) {
    return handle_resolve(HANDLE_PHYSICAL, (void *)handle, physical);
}

status virtual_memory_release(CUmemGenericAllocationHandle handle) {
    struct physical *physical = NULL;
    TRY(resolve(handle, &physical));
    if (!physical->users)
        return call_fail(cudaErrorInvalidValue, "the allocation has been released already");
    physical->users--;
    free_if_unused(physical);
    return cudaSuccess;
}

status virtual_memory_retain(CUmemGenericAllocationHandle *handle, CUdeviceptr address) {
    struct range range;
    TRY(find_mapped_range(address / GRANULE * GRANULE, GRANULE, &range));
    EACH(granule, &range) {
        TRY(ANSWER(handle, (uintptr_t)granule->physical->handle));
        granule->physical->users++;
    }
    return cudaSuccess;
}

status virtual_memory_properties(CUmemAllocationProp *properties,
                                 CUmemGenericAllocationHandle handle) {
    struct physical *physical = NULL;
    return resolve(handle, &physical) ?: ANSWER(properties, physical->properties);
}

// Unwritten bytes are followed by address, so memory with a second address counts as written.
static void give_second_address(struct physical *physical) {
    if (physical->first_mapping.object)
        checks_assume_written(physical->first_mapping, true);
    physical->may_be_written = true;
}

status virtual_memory_export(int *file, CUmemGenericAllocationHandle handle) {
    struct physical *physical = NULL;
    TRY(resolve(handle, &physical));
    if (!(physical->properties.requestedHandleTypes & CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR))
        return call_fail(cudaErrorInvalidValue, "the allocation's requestedHandleTypes lack "
                                                "CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR");
    give_second_address(physical);
    return ANSWER(file, dup(physical->file));
}

status virtual_memory_import(CUmemGenericAllocationHandle *handle, int file) {
    struct stat about;
    if (fcntl(file, F_GET_SEALS) < 0 || fstat(file, &about) || about.st_size % GRANULE)
        return call_fail(cudaErrorInvalidValue,
                         "the descriptor is not from cuMemExportToShareableHandle");
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                      {CU_MEM_LOCATION_TYPE_DEVICE, context_device()}};
    TRY(ANSWER(handle, 0));
    return add_physical(handle, (struct physical){.file = fcntl(file, F_DUPFD_CLOEXEC, 0),
                                                  .size = (size_t)about.st_size,
                                                  .properties = properties,
                                                  .may_be_written = true});
}

static status replace_storage(struct span span, int flags, int file) {
    if (mmap(span.object->data + span.offset, span.size, PROT_READ | PROT_WRITE,
             flags | MAP_FIXED | MAP_NORESERVE, file, 0) == MAP_FAILED)
        return call_refuse(cudaErrorMemoryAllocation,
                           "this machine allows no more mappings; raise vm.max_map_count");
    return cudaSuccess;
}

status virtual_memory_map(CUdeviceptr address, size_t size, size_t offset,
                          CUmemGenericAllocationHandle handle) {
    struct physical *physical = NULL;
    struct range range;
    TRY(resolve(handle, &physical));
    TRY(find_range(address, size, &range));
    if (offset || size != physical->size)
        return call_fail(cudaErrorNotSupported, "the whole allocation, of %s bytes, must be mapped",
                         GROUPED(physical->size));
    EACH(granule, &range)
        if (granule->physical)
            return call_fail(cudaErrorInvalidValue, "part of the range is mapped already");
    struct span span = {memory_find(address), address - memory_find(address)->base, size};
    TRY(replace_storage(span, MAP_SHARED, physical->file));
    EACH(granule, &range)
        *granule = (struct granule){physical, .starts_mapping = granule == range.items};
    physical->mapped_granules += range.count;
    checks_assume_written(span, physical->may_be_written);
    give_second_address(physical);
    physical->first_mapping = span;
    return cudaSuccess;
}

static bool splits_mapping(const struct object *object, uint64_t offset) {
    return offset < object->size && virtual_memory_granule(object, offset)->physical &&
           !virtual_memory_granule(object, offset)->starts_mapping;
}

status virtual_memory_unmap(CUdeviceptr address, size_t size) {
    struct range range;
    for (int device = 0; device < device_count(); device++)
        stream_drain_device(device);
    TRY(find_range(address, size, &range));
    struct object *object = memory_find(address);
    struct span span = {object, address - object->base, size};
    if (splits_mapping(object, span.offset) || splits_mapping(object, span.offset + size))
        return call_fail(cudaErrorInvalidValue, "the range covers only part of a mapping");
    clear(range);
    return replace_storage(span, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

status virtual_memory_set_access(CUdeviceptr address, size_t size,
                                 const CUmemAccessDesc *descriptions, size_t count) {
    struct range range;
    TRY(find_mapped_range(address, size, &range));
    if (!descriptions || !count)
        return call_fail(cudaErrorInvalidValue, "there are no descriptions");
    for (const CUmemAccessDesc *d = descriptions; count; count--, d++) {
        TRY(device_check_location(d->location));
        uint32_t bit = d->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? 1U << d->location.id : 0;
        EACH(granule, &range) {
            granule->readers = d->flags ? granule->readers | bit : granule->readers & ~bit;
            granule->writers = d->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                   ? granule->writers | bit
                                   : granule->writers & ~bit;
        }
    }
    return cudaSuccess;
}

status virtual_memory_get_access(unsigned long long *flags, const CUmemLocation *location,
                                 CUdeviceptr address) {
    struct range range;
    TRY(location ? device_check_location(*location) : call_fail_null("location"));
    TRY(find_mapped_range(address / GRANULE * GRANULE, GRANULE, &range));
    uint32_t bit = location->type == CU_MEM_LOCATION_TYPE_DEVICE ? 1U << location->id : 0;
    EACH(granule, &range)
        TRY(ANSWER(flags, granule->writers & bit   ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                          : granule->readers & bit ? CU_MEM_ACCESS_FLAGS_PROT_READ
                                                   : CU_MEM_ACCESS_FLAGS_PROT_NONE));
    return cudaSuccess;
}
