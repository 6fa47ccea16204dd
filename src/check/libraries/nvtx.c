// NVTX's memory annotations, with which an allocator such as RMM's describes its pool. The types
// are spelled out, so that building needs no NVTX headers. A handle is the address of what it
// names.
#include "check/libraries/libraries.h"
#include "check/libraries/ranges.h"
#include "check/python.h"

enum { MEMORY_MODULE = 1, SUB_ALLOCATOR = 1, VIRTUAL_ADDRESSES = 1, ASCII_NAME = 1 };

struct extent {
    uint64_t size, address;
};

struct heap_description {
    uint32_t header[2], usage, type;
    size_t extent_size;
    const struct extent *extent;
};

struct list {
    size_t count, item_size;
    const uint8_t *items;
};

// For resizing and for freeing.
struct batch {
    uint32_t header, type;
    struct list list;
};

struct new_regions {
    uint32_t header, type;
    uint64_t heap;
    struct list list;
    uint64_t *handles;
};

struct naming {
    uint32_t reference_type, name_type;
    uint64_t address;
    const char *name;
};

struct module_info {
    uint16_t version, size, module, compatibility;
    size_t segment_count;
    const struct {
        size_t id, slot_count;
        void **slots;
    } * segments;
};

static const void *item_of(struct list list, size_t index) {
    return list.items + index * list.item_size;
}

// A heap that is itself part of a pool is left to that pool's region.
static uint64_t register_heap(const void *domain, const struct heap_description *heap) {
    (void)domain;
    if (heap->usage != SUB_ALLOCATOR || heap->type != VIRTUAL_ADDRESSES || !heap->extent->size)
        return 0;
    struct range range = {heap->extent->address, heap->extent->address + heap->extent->size};
    memory_keeper->lock();
    const struct object *whole = memory_keeper->find(range.start);
    bool is_taken = whole && !whole->is_freed && range.end <= whole->base + whole->size &&
                    !pool_at(range.start) && !pool_at(range.end - 1);
    if (is_taken) {
        regions_add_pool(range, false);
        pools_note_change(range);
    }
    memory_keeper->unlock();
    return is_taken ? range.start : 0;
}

static void empty_heap(uint64_t heap, void (*action)(struct range, const struct host_stack *)) {
    const struct host_stack *stack = program_stack();
    memory_keeper->lock();
    const struct region_pool *pool = pool_at(heap);
    if (pool && !pool->is_librarys) {
        struct range range = pool->range;
        action(range, stack);
        pools_note_change(range);
    }
    memory_keeper->unlock();
}

static void unregister_heap(const void *domain, uint64_t heap) {
    (void)domain;
    empty_heap(heap, regions_forget);
}

static void reset_heap(const void *domain, uint64_t heap) {
    (void)domain;
    empty_heap(heap, pools_free);
}

static bool is_in_own_pool(uint64_t address) {
    return pool_at(address) && !pool_at(address)->is_librarys;
}

static struct region *region_starting_at(uint64_t address) {
    struct region *region = is_in_own_pool(address) ? region_at(address, regions_time) : NULL;
    return region && region->object.base == address ? region : NULL;
}

static void register_regions(const void *domain, const struct new_regions *batch) {
    (void)domain;
    const struct host_stack *stack = program_stack();
    memory_keeper->lock();
    for (size_t i = 0; batch->type == VIRTUAL_ADDRESSES && i < batch->list.count; i++) {
        const struct extent *extent = item_of(batch->list, i);
        if (is_in_own_pool(extent->address))
            pools_add_region((struct object){extent->address, .size = extent->size,
                                             memory_keeper->find(extent->address)->kind,
                                             .allocated = {stack}});
        if (batch->handles)
            batch->handles[i] = extent->address;
    }
    memory_keeper->unlock();
}

static void resize_regions(const void *domain, const struct batch *batch) {
    (void)domain;
    memory_keeper->lock();
    for (size_t i = 0; batch->type == VIRTUAL_ADDRESSES && i < batch->list.count; i++) {
        const struct extent *extent = item_of(batch->list, i);
        const struct region *region = region_starting_at(extent->address);
        struct object resized = region ? region->object : (struct object){0};
        resized.size = extent->size;
        pools_add_region(resized);
    }
    memory_keeper->unlock();
}

static void unregister_regions(const void *domain, const struct batch *batch) {
    (void)domain;
    const struct host_stack *stack = program_stack();
    memory_keeper->lock();
    for (size_t i = 0; i < batch->list.count; i++) {
        uint64_t address = *(const uint64_t *)item_of(batch->list, i);
        if (region_starting_at(address))
            pools_free((struct range){address, address + 1}, stack);
    }
    memory_keeper->unlock();
}

static void name_regions(const void *domain, const struct batch *batch) {
    (void)domain;
    memory_keeper->lock();
    for (size_t i = 0; i < batch->list.count; i++) {
        const struct naming *naming = item_of(batch->list, i);
        struct region *region = region_starting_at(naming->address);
        if (!region || naming->name_type != ASCII_NAME || !naming->name)
            continue;
        region->object.name = keep_name(naming->name);
    }
    memory_keeper->unlock();
}

int nvtx_take_annotations(const void *module_info) {
    static void *const FUNCTIONS[] = {register_heap,    unregister_heap, reset_heap,
                                      register_regions, resize_regions,  unregister_regions,
                                      name_regions};
    const struct module_info *info = module_info;
    if (memory_keeper && info->module == MEMORY_MODULE && info->segment_count &&
        info->segments->slot_count >= COUNT_OF(FUNCTIONS))
        memcpy(info->segments->slots, FUNCTIONS, sizeof FUNCTIONS);
    return 1;
}
