// PyTorch's caching allocator. It reports every block, in rounded sizes, as it would to a profiler.
// Its `allocate`, which we wrap, gives a tensor's exact size and a place to add padding.
#include "check/finding_builder.h"
#include "check/libraries/libraries.h"
#include "check/python.h"
#include "finding/settings.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define ALLOCATOR "_ZN3c104cuda20CUDACachingAllocator9allocatorE"
#define CURRENT_STREAM "_ZN3c104cuda20getCurrentCUDAStreamEa"
#define STREAM_HANDLE "_ZNK3c104cuda10CUDAStream6streamEv"

enum { ALLOCATE_SLOT = 2, PADDING_BYTES = 256, CURRENT_DEVICE = -1 };
// How the cache lays out its blocks.
enum { MIB = 1 << 20, LARGEST_SMALL = MIB, SMALLEST_ALONE = 10 * MIB, BLOCK_STEP = 512 };
enum { SMALL_SEGMENT = 2 * MIB, SHARED_SEGMENT = 20 * MIB };
// What padding may cost in memory that the cache cannot use.
enum { FREE_WASTE = 32 * MIB, WASTE_SHARE = 64, NEGLIGIBLE_SHARE = 32 };

// DataPtr Allocator::allocate(size_t), whose result is made in the caller's memory.
typedef void *allocate_function(uint64_t *result, const void *allocator, size_t size);

struct torch_stream {
    uint64_t device, id;
};

static allocate_function *real_allocate;
static struct torch_stream (*current_stream)(int8_t device);
static void *(*stream_handle)(const struct torch_stream *stream);
static const void *wrapped;
static atomic_bool is_layout_confirmed;
static _Atomic int64_t live_bytes, waste_bytes;
static struct range bare_hole; // left by the last tensor without padding; needs the keeper's lock

static uint64_t footprint(uint64_t size) {
    size = round_up(size, BLOCK_STEP);
    if (size >= SMALLEST_ALONE)
        return round_up(size, SMALL_SEGMENT);
    uint64_t segment = size <= LARGEST_SMALL ? SMALL_SEGMENT : SHARED_SEGMENT;
    return segment / (segment / size);
}

static int64_t waste_of_padding(uint64_t size) {
    return (int64_t)(footprint(size + PADDING_BYTES) - footprint(size));
}

// A tensor whose size is a power of two can cost a quarter as much again.
static bool is_padding_affordable(uint64_t size) {
    int64_t waste = waste_of_padding(size);
    return waste <= MAX((int64_t)size / NEGLIGIBLE_SHARE, PAGE_BYTES) ||
           waste_bytes + waste <= FREE_WASTE + live_bytes / WASTE_SHARE;
}

// Padding would keep the cache from reusing that hole, which is how a missing record_stream shows.
static bool fills_bare_hole(uint64_t size) {
    memory_keeper->lock();
    uint64_t room = bare_hole.end - bare_hole.start;
    bool fills = size <= room && size + PADDING_BYTES > room &&
                 !region_at(bare_hole.start, regions_time) &&
                 region_at(bare_hole.end, regions_time);
    memory_keeper->unlock();
    return fills;
}

static void *allocate(uint64_t *result, const void *allocator, size_t size) {
    if (allocator != wrapped || !size || size > INT64_MAX)
        return real_allocate(result, allocator, size);
    bool is_padded = is_layout_confirmed && is_padding_affordable(size) && !fills_bare_hole(size);
    uint64_t before = regions_time;
    void *returned = real_allocate(result, allocator, size + (is_padded ? PADDING_BYTES : 0));
    memory_keeper->lock();
    struct region *region = region_at(*result, regions_time);
    struct range range = {*result, *result + size};
    bool may_fill = false;
    if (region && region->born > before && region->object.base == *result && size <= region->room) {
        is_layout_confirmed = true;
        region->object.size = size;
        region->waste = is_padded ? waste_of_padding(size) : 0;
        waste_bytes += region->waste;
        pools_note_change((struct range){*result, *result + region->room});
        if (!region->is_captured)
            memory_keeper->note_unwritten(range);
        may_fill = memory_keeper->wants_fill && memory_keeper->wants_fill(&region->object);
    }
    memory_keeper->unlock();
    if (may_fill && current_stream && stream_handle) {
        struct torch_stream stream = current_stream(CURRENT_DEVICE);
        memory_keeper->fill(range, stream_handle(&stream));
    }
    return returned;
}

void torch_wrap_allocator(const char *path) {
    static atomic_bool is_done;
    void *library =
        is_done || settings_get()->keeps_torch_cache ? NULL : dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    allocate_function ****allocator =
        library ? dlsym(RTLD_DEFAULT, ALLOCATOR) ?: dlsym(library, ALLOCATOR) : NULL;
    if (allocator) {
        current_stream = dlsym(RTLD_DEFAULT, CURRENT_STREAM) ?: dlsym(library, CURRENT_STREAM);
        stream_handle = dlsym(RTLD_DEFAULT, STREAM_HANDLE) ?: dlsym(library, STREAM_HANDLE);
    }
    dlerror();
    if (!allocator || !*allocator || !**allocator || atomic_exchange(&is_done, true))
        return;
    allocate_function **slot = **allocator + ALLOCATE_SLOT;
    if (mprotect((char *)slot - (uintptr_t)slot % PAGE_BYTES, PAGE_BYTES, PROT_READ | PROT_WRITE))
        return;
    wrapped = *allocator;
    real_allocate = *slot;
    *slot = allocate;
}

static void add_block(uint64_t address, uint64_t size, const struct host_stack *stack) {
    enum { PATIENCE = 8 };
    static unsigned blocks;
    struct object *segment = memory_keeper->find(address);
    if (!segment || segment->is_freed || segment->kind != OBJECT_DEVICE ||
        segment->size % SMALL_SEGMENT)
        return;
    segment->is_cache = true;
    if (settings_get()->keeps_torch_cache)
        return;
    const struct region_pool *pool = pool_at(address);
    if (!pool || size > pool->range.end - address) {
        struct range whole = {segment->base, segment->base + segment->size};
        regions_add_pool(whole, true);
        pools_note_change(whole);
    }
    if (pools_add_region(
            (struct object){address, .size = size, OBJECT_TENSOR, .allocated = {stack}}))
        live_bytes += (int64_t)size;
    if (++blocks == PATIENCE && !is_layout_confirmed)
        notice(MESSAGE_NOTE, "this PyTorch's allocator is not laid out as expected, so its tensors "
                             "were held to sizes that are rounded up to 512 bytes");
}

void torch_note_block(uint64_t address, int64_t size) {
    const struct host_stack *stack = settings_get()->keeps_torch_cache ? NULL : program_stack();
    memory_keeper->lock();
    const struct region *region = size < 0 ? region_at(address, regions_time) : NULL;
    if (region) {
        if (region->room - region->object.size < PADDING_BYTES)
            bare_hole = (struct range){address, address + region->room};
        live_bytes -= (int64_t)region->room;
        waste_bytes -= region->waste;
        pools_free((struct range){address, address + 1}, stack);
    } else if (size > 0) {
        add_block(address, (uint64_t)size, stack);
    }
    memory_keeper->unlock();
}
