#include "gpu/memory/objects.h"

#include "check/libraries/libraries.h"
#include "gpu/machine/modules.h"
#include "gpu/memory/own_memory.h"
#include "gpu/memory/pattern.h"
#include "gpu/memory/table/new_allocations.h"
#include "gpu/memory/writes.h"

enum { MAX_SHIFT = 1 << 16, ANSWERS_KEPT = 32 };

struct object *find_allocation(uint64_t address) {
    struct gpu_allocation *allocation = allocation_at(address);
    return allocation ? &allocation->object : NULL;
}

static bool is_capturing(void) {
    return engine.captures;
}

static void note_new_region(struct range range) {
    writes_note_unwritten(range);
    new_allocations_add(range.start, range.end);
}

static void fill_region(struct range range, void *stream) {
    pattern_fill_reused(range, stream);
}

void objects_watch_libraries(void) {
    static const struct memory_keeper keeper = {engine_lock,
                                                engine_unlock,
                                                find_allocation,
                                                is_capturing,
                                                allocations_note_change,
                                                note_new_region,
                                                modules_give_way,
                                                pattern_wants_region,
                                                fill_region,
                                                true};
    libraries_watch(&keeper);
}

__attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(const void *info) {
    objects_watch_libraries();
    return nvtx_take_annotations(info);
}

bool objects_adopt(uint64_t address, struct gpu_context *context) {
    CUdeviceptr base = 0;
    size_t size = 0;
    const struct gpu_allocation *known = allocation_at(address);
    if (!(address >> 32) || (known && (!known->object.is_freed || known->is_held)) ||
        own_memory_holds(address) || driver.cuMemGetAddressRange(&base, &size, address))
        return false;
    for (known = allocation_at(base) ?: allocation_after(base);
         known && known->object.base < base + size; known = known->next)
        if (!known->object.is_freed || known->is_held)
            return known->source == SOURCE_MODULE;
    allocations_add(SOURCE_IMPORT, OBJECT_DEVICE, base, size, 0)->context = context;
    return true;
}

static struct live_object find_live_object(uint64_t address, uint64_t time) {
    const struct region_pool *pool = pool_at(address);
    if (pool && pool->is_captured && !pool_with_bounds(address, time))
        return (struct live_object){0};
    const struct region *region = pool ? region_at(address, time ?: regions_time) : NULL;
    const struct gpu_allocation *found = pool ? NULL : allocation_at(address);
    if (region)
        return (struct live_object){region->object.base, region->object.size, region->room, true};
    if (!found || found->object.is_freed)
        return (struct live_object){0};
    return (struct live_object){found->object.base, found->object.size,
                                found->object.size + found->padding};
}

// A launch asks about each of its pointers several times.
struct live_object live_object_at(uint64_t address, uint64_t time) {
    static struct answer {
        uint64_t address, time, changes;
        struct live_object object;
    } answers[ANSWERS_KEPT];
    struct answer *answer = &answers[hash_word(0, address) % ANSWERS_KEPT];
    uint64_t changes = allocations_generation + regions_time;
    if (answer->address != address || answer->time != time || answer->changes != changes)
        *answer = (struct answer){address, time, changes, find_live_object(address, time)};
    return answer->object;
}

const struct object *object_near(uint64_t address, uint64_t time, struct object *copy) {
    return region_near(address, time ?: regions_time, copy) ? copy : find_allocation(address);
}

// A pointer to an object's start may as well be the end of the one before.
static struct bounds bounds_in(struct live_object object, uint64_t pointer, uint64_t time) {
    if (!object.room || pointer != object.base)
        return (struct bounds){object.base, object.base + object.size};
    struct live_object before = live_object_at(pointer - 1, time);
    return (struct bounds){before.room && before.base + before.size == pointer ? before.base
                                                                               : pointer,
                           object.base + object.size, true};
}

struct bounds bounds_of_pointer(uint64_t pointer, uint64_t time) {
    struct live_object live = live_object_at(pointer, time);
    if (live.is_region || pool_at(pointer))
        return bounds_in(live, pointer, time);
    const struct gpu_allocation *found = allocation_at(pointer);
    if (found && found->object.is_freed && found->is_held && pointer == found->object.base)
        return (struct bounds){pointer, 0, true};
    // Bounds that are not strict are only a first guess, which for a pointer just before an object
    // is that object.
    if (!found || pointer > allocation_end(found)) {
        const struct gpu_allocation *above = allocation_after(pointer);
        found = above && above->object.base - pointer < MAX_SHIFT ? above : found;
    }
    if (!found || found->object.is_freed ||
        (found->object.base > pointer && pool_at(found->object.base)))
        return (struct bounds){0};
    if (found->source == SOURCE_MAPPING)
        return (struct bounds){found->object.base, allocation_end(found)};
    return bounds_in((struct live_object){found->object.base, found->object.size, UINT64_MAX},
                     pointer, time);
}

struct table_piece table_piece_in(const struct gpu_allocation *allocation, uint64_t address) {
    if (!allocation || allocation->object.is_freed)
        return (struct table_piece){0};
    struct table_piece piece = {0};
    piece.range =
        regions_next_piece((struct range){allocation->object.base, allocation_end(allocation)},
                           address, &piece.is_open);
    piece.is_open |= allocation->source == SOURCE_MAPPING && !pool_at(piece.range.start);
    return piece;
}
