#include "check/libraries/region_bounds.h"

#include "check/checks.h"
#include "check/faults.h"
#include "cpu/bulk/bulk.h"
#include "cpu/events.h"
#include "cpu/memory/widened.h"
#include "cuda/regions.h"

enum { REMEMBERED = 8 };

static bool holds(struct range range, uint64_t address, uint64_t size) {
    return address >= range.start && address + size <= range.end;
}

// A graph may also be handed what was allocated since it was captured.
static struct range region_around(uint64_t address) {
    static _Thread_local struct {
        uint64_t time, launch_time;
        struct range ranges[REMEMBERED];
        size_t count;
    } known;
    if (known.time != regions_time || known.launch_time != regions_launch_time)
        known = (__typeof__(known)){regions_time, regions_launch_time};
    for (size_t i = 0; i < REMEMBERED; i++)
        if (holds(known.ranges[i], address, 1))
            return known.ranges[i];
    const struct region *region =
        region_at(address, regions_launch_time) ?: region_at(address, regions_time);
    if (!region)
        return (struct range){0};
    return known.ranges[known.count++ % REMEMBERED] =
               (struct range){region->object.base, region->object.base + region->object.size};
}

// A pointer to a region's start came from that region, or from one that ends there. Any other may
// have been shifted, so any live region will do.
static struct range bounds_for(uint64_t address, uint64_t origin) {
    struct range own = origin ? region_around(origin) : (struct range){0};
    if (!own.end || own.start != origin)
        return region_around(address);
    struct range before = address < origin ? region_around(origin - 1) : own;
    return before.end == origin ? before : own;
}

static void report(const struct access *access, uint32_t lanes, uint64_t address, uint64_t origin) {
    struct object object, landed_in;
    int64_t lowest = 0, highest = 0;
    EACH_BIT(lane, lanes) {
        int64_t distance =
            (int64_t)access->offsets[lane] - (int64_t)access->offsets[first_lane(lanes)];
        lowest = MIN(lowest, distance);
        highest = MAX(highest, distance);
    }
    struct range own = origin ? region_around(origin) : (struct range){0};
    bool has_object = region_near(own.end ? origin : address, regions_launch_time, &object),
         has_landed = region_near(address, regions_launch_time, &landed_in) &&
                      !landed_in.is_freed && address - landed_in.base < landed_in.size &&
                      landed_in.base != object.base;
    fault_observer.on_fault(&(struct fault){
        !has_object       ? FAULT_WILD
        : object.is_freed ? FAULT_FREED
                          : FAULT_OUTSIDE,
        access->warp, access->op, lanes, address, access->size, access->effects,
        has_object ? &object : NULL, has_object ? object.base : 0,
        has_object && has_landed ? &landed_in : NULL, .lowest = lowest, .highest = highest});
}

static uint64_t origin_of(const struct access *access, unsigned lane) {
    const struct op *op = access->op;
    return op->flags & OP_HAS_ORIGIN ? op_source(op, access->warp->rows, SOURCE_ORIGIN, lane) : 0;
}

// A tensor map's store fills up its last unit, however exact the map is.
static unsigned size_meant(const struct access *access) {
    enum ptx_opcode opcode = access->op->insn->opcode;
    bool is_rounded = (access->effects & EFFECT_WRITE) && access->size >= BULK_UNIT &&
                      (opcode == OP_TENSOR_COPY || opcode == OP_TENSOR_REDUCE);
    return access->size - (is_rounded ? BULK_UNIT - 1 : 0);
}

// The access goes ahead, since the memory is the program's own.
static void before_access(const struct access *access) {
    if (access->object->kind > OBJECT_PINNED || (access->effects & EFFECT_CONFIRMED))
        return;
    uint64_t start = access->object->base + access->start, known_origin = 0;
    struct range bounds = {0};
    uint32_t faulty = 0, size = size_meant(access);
    EACH_BIT(lane, access->lanes) {
        uint64_t address = start + access->offsets[lane], origin = origin_of(access, lane);
        if (origin == known_origin && holds(bounds, address, size))
            continue;
        const struct region_pool *pool = pool_with_bounds(address, regions_launch_time);
        known_origin = origin;
        bounds =
            pool ? bounds_for(address, origin) : (struct range){address, address + access->size};
        if (!holds(bounds, address, size) &&
            !(holds(bounds, address, 1) && may_hold_small_atomic(access->warp, access->op, size)))
            faulty |= lane_bit(lane);
    }
    if (faulty)
        report(access, faulty, start + access->offsets[first_lane(faulty)],
               origin_of(access, first_lane(faulty)));
}

static bool find_region(uint64_t base, struct object *copy) {
    return pool_with_bounds(base, regions_launch_time) && region_around(base).start == base &&
           region_near(base, regions_launch_time, copy) && copy->base == base && !copy->is_freed;
}

void region_bounds_attach(struct launch *launch, bool checks_each_access) {
    static const struct observer observer = {.before_access = before_access};
    if (!(checks.enabled & CHECK_BIT(MEMORY)) || !regions_have_pools())
        return;
    launch->find_region = find_region;
    if (checks_each_access)
        launch_attach(launch, &observer);
}
