#include "gpu/filter/scratch.h"

#include "gpu/driver.h"
#include "gpu/engine.h"
#include "gpu/memory/own_memory.h"
#include "gpu/streams/order.h"

enum { ALIGNMENT = 256, MAP_BYTES = 1024, FEWEST_BYTES = 1 << 20 };
// Blocks take slots in turn, so there are many more than can be resident.
enum { SLOTS_FOR_RESIDENT = 4, MOST_RESIDENT_EACH = 32 };
// A shared address on hardware is one part. The CPU engine's has a part for each variable.
enum { PART_MASK = 0x7ffff, VIRTUAL_PART_MASK = 0x1ffff, VIRTUAL_PARTS = 32 };
// A framework's cache takes what it can, and its user watches the peak.
enum { SHARE_OF_FREE = 4, SHARE_OF_CACHE = 16, LEAST_BESIDE_CACHE = 64 << 20 };

_Static_assert(sizeof(struct cell_map) <= MAP_BYTES, "the map must fit before the cells");

typedef VEC(struct reached_object) object_list;

// A kernel that writes through pointers which it loads can be followed if the program has few.
static bool list_everything(const struct kept_launch *launch, object_list *objects) {
    if (regions_have_pools())
        return false;
    EACH_ALLOCATION(each) {
        const struct object *object = &each->object;
        if (object->is_freed || object->kind == OBJECT_CONSTANT ||
            starts_with(object->name ?: "", "$str"))
            continue;
        if (objects->count == MAX_CELL_OBJECTS ||
            (each->context && each->context != launch->kernel->context))
            return false;
        vec_push(objects,
                 (struct reached_object){{object->base, allocation_end(each)}, UINT64_MAX});
    }
    return true;
}

static bool list_written(const struct kept_launch *launch, object_list *objects) {
    source_set written = sources_written(launch->survey);
    if (written & launch->unknown)
        return list_everything(launch, objects);
    EACH(object, &launch->objects)
        if (object->sources & written)
            vec_push(objects,
                     (struct reached_object){object->range, object->sources | launch->unknown});
    return objects->count <= MAX_CELL_OBJECTS;
}

static uint64_t reserve(struct scratch_use *use, uint64_t size) {
    use->bytes += round_up(size, ALIGNMENT);
    return use->bytes - round_up(size, ALIGNMENT);
}

// An object that only atomics use needs none.
static void plan_global_cells(struct scratch_use *use, const struct kept_launch *launch,
                              const object_list *objects) {
    unsigned shift = launch->kernel->filter_plan->global_shift;
    source_set plain = launch->survey->reads | launch->survey->writes;
    use->map.sources = launch->unknown;
    EACH(object, objects) {
        if (!(object->sources & (plain | launch->inner)))
            continue;
        uint64_t first = object->range.start >> shift, last = (object->range.end - 1) >> shift;
        use->map.objects[use->map.object_count++] = (struct cell_object){
            object->range.start, object->range.end - object->range.start,
            reserve(use, (last - first + 1) * CELL_BYTES) - first * CELL_BYTES};
        use->map.sources |= object->sources;
    }
    use->map.sources |= launch->inner;
}

static void plan_shared_cells(struct scratch_use *use, const struct kept_launch *launch) {
    const struct gpu_kernel *kernel = launch->kernel;
    const struct gpu_context *context = kernel->context;
    const struct filter_plan *plan = kernel->filter_plan;
    struct cell_map *map = &use->map;
    int static_bytes = 0;
    driver.cuFuncGetAttribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel->original);
    uint64_t bytes = (uint64_t)static_bytes + launch->request.dynamic_shared_bytes,
             resident =
                 MIN((uint64_t)context->resident_threads / threads_in_block(&launch->request),
                     (uint64_t)context->multiprocessors * MOST_RESIDENT_EACH);
    if (bytes)
        resident = MIN(resident, (uint64_t)context->multiprocessors * (PART_MASK / 2 / bytes + 1));
    map->offset_mask = driver.is_virtual ? VIRTUAL_PART_MASK : PART_MASK;
    // The stand-in's variables may be aligned differently.
    map->part_bytes =
        bytes ? (uint32_t)round_up(bytes + (uint64_t)context->reserved_shared_bytes + ALIGNMENT,
                                   ALIGNMENT)
              : 0;
    map->slot_bytes = BARRIER_BYTES + (map->part_bytes >> plan->shared_shift) * CELL_BYTES *
                                          (driver.is_virtual ? VIRTUAL_PARTS : 1);
    map->shared_blocks = !plan->uses_shared && plan->barriers < 2 ? 0
                         : plan->survey.blocks_share_alike        ? 1
                                                           : (uint32_t)blocks_in(&launch->request);
    map->slot_count = (uint32_t)MAX(MIN(map->shared_blocks, SLOTS_FOR_RESIDENT * resident), 1);
    map->shared_cells = reserve(use, (uint64_t)map->slot_count * map->slot_bytes);
}

bool scratch_plan(struct scratch_use *use, const struct kept_launch *launch, bool keeps_cells) {
    object_list objects = {0};
    bool can_follow =
        list_written(launch, &objects) && blocks_in(&launch->request) <= MAX_FILTERED_BLOCKS;
    *use = (struct scratch_use){0};
    if (can_follow && keeps_cells) {
        reserve(use, MAP_BYTES);
        plan_global_cells(use, launch, &objects);
        plan_shared_cells(use, launch);
        use->cell_bytes = use->bytes - MAP_BYTES;
    }
    EACH(object, &objects)
        if (can_follow && (object->sources & sources_read(launch->survey)))
            use->copies[use->copy_count++] = (struct mirror_copy){
                object->range, reserve(use, object->range.end - object->range.start)};
    vec_deinit(&objects);
    return can_follow;
}

static uint64_t most_bytes(const struct gpu_context *context) {
    uint64_t free_bytes = context_free_bytes() + context->scratch.bytes, cached = 0;
    EACH_ALLOCATION(each)
        cached += each->object.is_cache && !each->object.is_freed ? each->object.size : 0;
    return MIN(free_bytes / SHARE_OF_FREE,
               cached ? MAX(cached / SHARE_OF_CACHE, LEAST_BESIDE_CACHE) : UINT64_MAX);
}

// Freeing waits for the whole device.
bool scratch_give_back(struct gpu_context *context) {
    if (!context->scratch.bytes || context->scratch.is_taken || engine.captures ||
        order_may_be_held_up() || !context_enter(context))
        return false;
    own_memory_free(context->scratch.address);
    context->scratch = (struct scratch){0};
    context_leave();
    return true;
}

static bool provide(struct gpu_context *context, uint64_t bytes) {
    if (bytes <= context->scratch.bytes)
        return true;
    uint64_t most = most_bytes(context),
             wanted = MIN(MAX(MAX(bytes, 2 * context->scratch.bytes), FEWEST_BYTES), most);
    if (bytes > most || (context->scratch.bytes && !scratch_give_back(context)))
        return false;
    context->scratch.address = own_device_chunk(context, wanted);
    context->scratch.bytes = context->scratch.address ? wanted : 0;
    return context->scratch.address;
}

uint64_t scratch_take_bytes(struct gpu_context *context, uint64_t bytes) {
    if (context->scratch.is_taken || !provide(context, bytes))
        return 0;
    context->scratch.is_taken = true;
    return context->scratch.address;
}

bool scratch_take(struct scratch_use *use, const struct kept_launch *launch) {
    struct gpu_context *context = launch->kernel->context;
    CUstream stream = launch->request.stream;
    uint64_t address = use->address = scratch_take_bytes(context, use->bytes);
    if (!address)
        return false;
    CUresult result = CUDA_SUCCESS;
    use->map.shared_cells += address;
    for (size_t i = 0; i < use->map.object_count; i++)
        use->map.objects[i].origin += address;
    if (use->cell_bytes)
        result =
            driver.cuMemcpyAsync(address, (uint64_t)&use->map, sizeof use->map, stream)
                ?: driver.cuMemsetD32Async(address + MAP_BYTES, 0, use->cell_bytes / 4, stream);
    for (struct mirror_copy *copy = use->copies; copy < use->copies + use->copy_count; copy++) {
        copy->address += address;
        result = result
                     ?: driver.cuMemcpyAsync(copy->address, copy->range.start,
                                             copy->range.end - copy->range.start, stream);
    }
    return context->scratch.is_taken = !result;
}

void scratch_return(struct gpu_context *context) {
    context->scratch.is_taken = false;
}
