#include "cuda/regions.h"

#include "base/vec.h"

enum { REMEMBERED_DEAD = 1 << 15, TIME_STEP = 2, CACHE_LINE_BYTES = 64 };

uint64_t regions_time = TIME_STEP, regions_launch_time;

static struct ordered pools, live;
// A graph may be launched at any time, so what it captured is kept for as long as its pool.
static VEC(struct region *) captured_dead;
static struct region *latest_dead[REMEMBERED_DEAD]; // a ring
static size_t dead_count;
// Forgotten ones, to use again. They have long left the cache, which makes free slow, and the next
// one worth fetching ahead.
static VEC(struct region *) spare;

bool regions_have_pools(void) {
    return !ordered_is_empty(&pools);
}

static struct region_pool *find_pool(uint64_t address) {
    struct region_pool *below = ordered_around(&pools, address).below;
    return below && address < below->range.end ? below : NULL;
}

const struct region_pool *pool_at(uint64_t address) {
    return find_pool(address);
}

const struct region_pool *pool_with_bounds(uint64_t address, uint64_t time) {
    const struct region_pool *pool = find_pool(address);
    return pool && (!pool->is_captured || time % TIME_STEP) ? pool : NULL;
}

static struct region_pool *last_pool_in(struct range range) {
    struct region_pool *last = ordered_around(&pools, range.end - 1).below;
    return last && last->range.end > range.start ? last : NULL;
}

static void keep_pool(struct region_pool pool) {
    if (pool.range.start < pool.range.end)
        ordered_add(&pools, memcpy(xmalloc(sizeof pool), &pool, sizeof pool));
}

void regions_add_pool(struct range range, bool is_librarys) {
    struct region_pool joined = {range, is_librarys};
    for (struct region_pool *old; (old = last_pool_in(range)); free(old)) {
        joined.range.start = MIN(joined.range.start, old->range.start);
        joined.range.end = MAX(joined.range.end, old->range.end);
        joined.is_captured |= old->is_captured;
        ordered_remove(&pools, old);
    }
    keep_pool(joined);
    regions_time += TIME_STEP;
}

static bool has_room_at(const struct region *region, uint64_t address) {
    return region && address - region->object.base < region->room;
}

static void bury(struct region *region, const struct host_stack *stack) {
    ordered_remove(&live, region);
    region->object.freed.host = stack;
    region->died = regions_time += TIME_STEP;
    if (region->is_captured) {
        vec_push(&captured_dead, region);
        return;
    }
    struct region **place = &latest_dead[dead_count++ % REMEMBERED_DEAD];
    if (*place)
        vec_push(&spare, *place);
    *place = region;
}

struct range regions_free(struct range range, const struct host_stack *stack) {
    struct range reach = range;
    for (struct region *last; (last = ordered_around(&live, range.end - 1).below) &&
                              last->object.base + last->room > range.start;) {
        reach.start = MIN(reach.start, last->object.base);
        reach.end = MAX(reach.end, last->object.base + last->room);
        bury(last, stack);
    }
    return reach;
}

void regions_forget(struct range range, const struct host_stack *stack) {
    if (!last_pool_in(range))
        return;
    regions_free(range, stack);
    for (struct region_pool *old; (old = last_pool_in(range)); free(old)) {
        ordered_remove(&pools, old);
        keep_pool((struct region_pool){
            {old->range.start, range.start}, old->is_librarys, old->is_captured});
        keep_pool(
            (struct region_pool){{range.end, old->range.end}, old->is_librarys, old->is_captured});
    }
    for (size_t i = captured_dead.count; i--;) {
        if (!pool_at(captured_dead.items[i]->object.base)) {
            free(captured_dead.items[i]);
            captured_dead.items[i] = vec_pop(&captured_dead);
        }
    }
    regions_time += TIME_STEP;
}

struct region *regions_add(struct region region) {
    regions_free((struct range){region.object.base, region.object.base + region.room}, NULL);
    find_pool(region.object.base)->is_captured |= region.is_captured;
    region.born = regions_time += TIME_STEP;
    region.died = UINT64_MAX;
    struct region *added =
        memcpy(spare.count ? vec_pop(&spare) : xmalloc(sizeof region), &region, sizeof region);
    for (size_t at = 0; spare.count && at < sizeof region; at += CACHE_LINE_BYTES)
        __builtin_prefetch((char *)*vec_last(&spare) + at, true);
    ordered_add(&live, added);
    return added;
}

static struct region *recently_dead(size_t age) {
    return age < MIN(dead_count, REMEMBERED_DEAD)
               ? latest_dead[(dead_count - 1 - age) % REMEMBERED_DEAD]
               : NULL;
}

static bool was_at(const struct region *region, uint64_t address, uint64_t time) {
    return has_room_at(region, address) && region->born <= time && time < region->died;
}

struct region *region_at(uint64_t address, uint64_t time) {
    struct region *region = ordered_around(&live, address).below;
    if (was_at(region, address, time))
        return region;
    if (time == regions_time || !pool_at(address))
        return NULL;
    EACH(dead, &captured_dead)
        if (was_at(*dead, address, time))
            return *dead;
    for (size_t age = 0; (region = recently_dead(age)) && region->died > time; age++)
        if (was_at(region, address, time))
            return region;
    return NULL;
}

static const struct region *last_freed_at(uint64_t address, uint64_t time) {
    const struct region *last = NULL;
    for (size_t age = 0; (last = recently_dead(age)); age++)
        if (last->died <= time && has_room_at(last, address))
            break;
    EACH(dead, &captured_dead)
        if ((*dead)->died <= time && has_room_at(*dead, address) &&
            (!last || (*dead)->died > last->died))
            last = *dead;
    return last;
}

bool region_near(uint64_t address, uint64_t time, struct object *copy) {
    const struct region_pool *pool = pool_at(address);
    if (!pool)
        return false;
    struct neighbours around = ordered_around(&live, address);
    const struct region *below = around.below,
                        *found = region_at(address, time) ?: last_freed_at(address, time);
    found = found ?: below && below->object.base >= pool->range.start ? below : around.above;
    if (!found || found->object.base >= pool->range.end)
        return false;
    *copy = found->object;
    copy->is_freed = found->died <= time;
    copy->freed.host = copy->is_freed ? copy->freed.host : NULL;
    return true;
}

const struct object *region_or_object(const struct object *object, uint64_t offset,
                                      struct object *copy) {
    if (object->header && offset >= object->header) {
        *copy = *object;
        copy->base += object->header;
        copy->size -= object->header;
        copy->header = 0;
        return copy;
    }
    return regions_have_pools() && object->kind <= OBJECT_PINNED && offset < object->size &&
                   region_near(object->base + offset, regions_launch_time ?: regions_time, copy)
               ? copy
               : object;
}

struct range regions_next_piece(struct range allocation, uint64_t address, bool *is_pool) {
    *is_pool = false;
    for (address = MAX(address, allocation.start); address < allocation.end;) {
        struct neighbours around = ordered_around(&pools, address);
        const struct region_pool *below = around.below, *above = around.above;
        if (!below || below->range.end <= address)
            return (struct range){MAX(allocation.start, below ? below->range.end : 0),
                                  MIN(allocation.end, above ? above->range.start : UINT64_MAX)};
        if ((*is_pool = below->is_captured))
            return (struct range){MAX(allocation.start, below->range.start),
                                  MIN(allocation.end, below->range.end)};
        around = ordered_around(&live, address);
        const struct object *next = around.below;
        next = next && address < next->base + next->size ? next : around.above;
        if (next && next->base < MIN(allocation.end, below->range.end))
            return (struct range){next->base, next->base + next->size};
        address = below->range.end;
    }
    return (struct range){0};
}
