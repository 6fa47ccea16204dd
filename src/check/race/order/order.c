#include "check/race/order/order.h"

#include "check/checks.h"
#include "check/exemptions.h"
#include "check/race/order/stripes.h"
#include "finding/settings.h"

// A release stays in force for its own thread's later strong writes to the address.
struct location {
    struct publication published;
    uint64_t releaser; // the block and thread of the latest release
    struct clock *released;
};

// By stripe and then address, the publications to a device or to all of them.
static struct map released[STRIPE_COUNT];
static atomic_bool has_released;

static struct warp_order *order_of(const struct warp *warp) {
    return &warp->block->order->warps[warp->index];
}

static void clear_locations(struct map *locations) {
    for (size_t i = 0; i < locations->capacity; i++) {
        struct location *location = locations->entries[i].value;
        if (location) {
            clock_clear(&location->published.clock);
            clock_clear(&location->released);
        }
    }
    map_deinit(locations);
}

void order_block_begin(struct block *block, uint32_t serial) {
    struct block_order *order = block->order;
    order->serial = serial;
    order->barrier_time = 0;
    order->is_out_of_time = false;
    shared_log_begin_block(&order->shared_log, block->launch);
    clock_join(&order->common.known, block->launch->inherited);
    for (struct warp_order *w = order->warps; w < order->warps + block->launch->warp_count; w++) {
        w->time = w->all_met[ORDERS_READS] = w->all_met[ORDERS_ALL] = 0;
        w->has_accessed = w->has_pairs = false;
    }
}

void order_block_end(struct block *block) {
    struct block_order *order = block->order;
    for (struct warp_order *w = order->warps; w < order->warps + block->launch->warp_count; w++) {
        for (unsigned lane = 0; w->has_knowledge && lane < WARP_SIZE; lane++)
            knowledge_clear(&w->lanes[lane]);
        w->has_knowledge = false;
    }
    knowledge_clear(&order->common);
    for (size_t i = 0; i < SETTLED_KEPT; i++) {
        spill_release(order->settled[i]);
        order->settled[i] = NULL;
    }
    for (unsigned i = 0; order->has_used_named_barrier && i < BARRIER_COUNT; i++)
        knowledge_clear(&order->at_barrier[i]);
    order->has_used_named_barrier = false;
    if (order->released.count)
        clear_locations(&order->released);
}

void order_forget_publications(void) {
    for (size_t i = 0; has_released && i < STRIPE_COUNT; i++)
        clear_locations(&released[i]);
    has_released = false;
}

// Returns a time that is after all the warp's accesses so far, and no later than its next.
static uint32_t tick(const struct warp *warp) {
    struct warp_order *w = order_of(warp);
    if (w->has_accessed && w->time == LAST_TIME)
        warp->block->order->is_out_of_time = true;
    else
        w->time += w->has_accessed;
    w->has_accessed = false;
    return w->time;
}

static struct knowledge *lane_knowledge(const struct warp *warp, unsigned lane) {
    order_of(warp)->has_knowledge = true;
    return &order_of(warp)->lanes[lane];
}

// What their block and warp have done that precedes any of some lanes.
static struct clock *local_past(const struct warp *warp, uint32_t own_lanes, enum meeting meeting) {
    const struct block_order *order = warp->block->order;
    struct warp_order *w = order_of(warp);
    uint32_t times[WARP_SIZE], now = tick(warp),
                               block = order->serial + (meeting == ORDERS_READS ? READS_ONLY : 0);
    EACH_LANE(other)
        times[other] = own_lanes >> other & 1 ? now : w->all_met[meeting];
    EACH_BIT(lane, w->has_pairs && own_lanes != ALL_LANES ? own_lanes : 0)
        EACH_LANE(other)
            times[other] = MAX(times[other], w->pair_met[meeting][lane][other]);
    struct clock *past = clock_for_warp(block, warp->index, times);
    clock_absorb(&past, clock_for_block(block, order->barrier_time));
    return past;
}

static void pass_on(struct clock **past, struct clock *known, enum meeting meeting) {
    if (meeting == ORDERS_ALL)
        clock_join(past, known);
    else
        clock_absorb(past, clock_upper_part(known, READS_ONLY));
}

struct clock *order_past_of(const struct warp *warp, uint32_t lanes, enum meeting meeting) {
    struct clock *past = local_past(warp, lanes, meeting), *last = NULL;
    struct clock *common = warp->block->order->common.known;
    EACH_BIT(lane, order_of(warp)->has_knowledge ? lanes : 0) {
        struct clock *known = knowledge_settled(&order_of(warp)->lanes[lane])->known;
        if (known != last)
            pass_on(&past, known, meeting);
        last = known;
    }
    pass_on(&past, common, meeting);
    return past;
}

struct clock *order_past(const struct warp *warp, unsigned lane) {
    return order_past_of(warp, lane_bit(lane), ORDERS_ALL);
}

void order_teach(const struct warp *warp, uint32_t lanes, struct clock *clock) {
    order_of(warp)->has_knowledge |= clock != NULL;
    knowledge_teach(order_of(warp)->lanes, lanes, clock);
}

// With one device, the system's scope would only repeat the device's.
static enum scope scope_of(const struct op *op) {
    if (op->ordering & ORDER_BLOCK_SCOPE)
        return SCOPE_BLOCK;
    if (op->ordering & ORDER_CLUSTER_SCOPE)
        return SCOPE_CLUSTER;
    return (op->ordering & ORDER_SYSTEM_SCOPE) && settings_get()->devices > 1 ? SCOPE_SYSTEM
                                                                              : SCOPE_DEVICE;
}

// Lanes that execute a proxy's fence together are taken to fence each other's accesses.
static struct clock *fenced_for_proxy(const struct warp *warp, const struct ptx_insn *insn) {
    struct clock *past = order_past_of(warp, warp->mask, ORDERS_ALL), *fenced = NULL;
    if (insn->opcode == OP_ASYNC_FENCE || insn->opcode == OP_ASYNC_ORDER)
        fenced = clock_nested(PROXY_ASYNC, past);
    else if (ptx_has(insn, MOD(ACQUIRE)))
        fenced = clock_nested(PROXY_MAP_ACQUIRED, clock_inner(past, PROXY_MAP_RELEASED));
    else
        fenced = clock_nested(PROXY_MAP_RELEASED, past);
    if (insn->opcode == OP_MAP_COPY && forgives_reuse_of_map_scratch())
        clock_absorb(&fenced, clock_nested(PROXY_ASYNC, past));
    clock_clear(&past);
    return fenced;
}

void order_on_fence(struct warp *warp, const struct op *op) {
    enum ptx_opcode opcode = op->insn->opcode;
    if (opcode != OP_FENCE && opcode != OP_MEMBAR && opcode != OP_INIT_FENCE) {
        struct clock *news =
            opcode == OP_GRID_WAIT
                ? clock_for_block(READS_ONLY,
                                  warp->launch->prerequisite ? warp->launch->first_block + 1 : 0)
                : fenced_for_proxy(warp, op->insn);
        order_teach(warp, warp->mask, news);
        clock_clear(&news);
        return;
    }
    EACH_BIT(lane, warp->mask) {
        struct knowledge *k = lane_knowledge(warp, lane);
        for (enum scope scope = 0; (op->ordering & ORDER_ACQUIRE) && scope <= scope_of(op);
             scope++) {
            clock_join(&k->known, k->observed[scope]);
            clock_join(&k->known, warp->block->order->common.observed[scope]);
        }
        if (!(op->ordering & ORDER_RELEASE))
            continue;
        struct clock *past = order_past(warp, lane);
        for (enum scope scope = 0; scope <= scope_of(op); scope++) {
            clock_clear(&k->fenced[scope]);
            clock_join(&k->fenced[scope], past);
        }
        clock_clear(&past);
    }
}

static void meet_in_pairs(struct warp_order *w, enum meeting meeting, uint32_t group,
                          uint32_t now) {
    uint32_t latest[WARP_SIZE] = {0};
    if (!w->has_pairs)
        memset(w->pair_met, 0, sizeof w->pair_met);
    w->has_pairs = true;
    EACH_BIT(member, group)
        EACH_LANE(other)
            latest[other] = MAX(latest[other], w->pair_met[meeting][member][other]);
    EACH_BIT(member, group)
        latest[member] = now;
    EACH_BIT(member, group)
        memcpy(w->pair_met[meeting][member], latest, sizeof latest);
}

// A lane that has exited takes no part in a meeting whose mask leaves it out.
static bool names_whole_warp(const struct warp *warp, uint32_t members) {
    uint32_t threads = warp->launch->thread_count - warp->index * WARP_SIZE;
    return members == ALL_LANES || (threads < WARP_SIZE && !(~members & (lane_bit(threads) - 1)));
}

void order_on_exchange(const struct exchange *exchange) {
    const struct warp *warp = exchange->warp;
    struct warp_order *w = order_of(warp);
    enum meeting strongest = exchange->orders_memory ? ORDERS_ALL : ORDERS_READS;
    if (!exchange->orders_memory && !forgives_shuffle_as_barrier())
        return;
    uint32_t now = tick(warp);
    for (uint32_t left = exchange->lanes, group; left; left &= ~group) {
        uint32_t members = exchange->members[first_lane(left)] | lane_bit(first_lane(left));
        group = members & exchange->lanes;
        for (enum meeting meeting = 0; meeting <= strongest; meeting++) {
            if (group == warp->live && names_whole_warp(warp, members))
                w->all_met[meeting] = now;
            else if (w->all_met[meeting] != now)
                meet_in_pairs(w, meeting, group, now);
        }
        if (w->has_knowledge)
            knowledge_pool(w->lanes, group);
    }
}

void order_on_barrier_arrive(struct warp *warp, unsigned barrier) {
    const struct path *path = warp->paths;
    if (!op_source(path->op, path->frame->rows, 1, first_lane(path->lanes)))
        return;
    struct block_order *order = warp->block->order;
    order->has_used_named_barrier = true;
    clock_absorb(&order->at_barrier[barrier].known, local_past(warp, ALL_LANES, ORDERS_ALL));
    EACH_BIT(lane, order_of(warp)->has_knowledge ? ALL_LANES : 0)
        knowledge_join(&order->at_barrier[barrier], &order_of(warp)->lanes[lane]);
}

static void complete_full_barrier(struct block *block) {
    struct block_order *order = block->order;
    struct warp_order *end = order->warps + block->launch->warp_count;
    shared_log_begin(&order->shared_log);
    for (uint32_t i = 0; i < block->launch->warp_count; i++) {
        uint32_t now = tick(&block->warps[i]);
        order->barrier_time = MAX(order->barrier_time, now);
    }
    for (struct warp_order *w = order->warps; w < end; w++) {
        w->time = order->barrier_time;
        w->has_pairs = false;
        for (unsigned lane = 0; w->has_knowledge && lane < WARP_SIZE; lane++) {
            knowledge_join(&order->common, &w->lanes[lane]);
            if (forgives_half_a_handover())
                knowledge_clear(&w->lanes[lane]);
        }
        w->has_knowledge &= !forgives_half_a_handover();
    }
}

void order_on_barrier_complete(struct block *block, unsigned barrier) {
    struct knowledge *gathered = &block->order->at_barrier[barrier];
    if (!block->barriers[barrier].expected)
        complete_full_barrier(block);
    if (!gathered->known)
        return;
    for (const struct warp *warp = block->warps; warp < block->warps + block->launch->warp_count;
         warp++)
        for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
            EACH_BIT(lane,
                     path->state == PATH_AT_BARRIER && path->barrier == barrier ? path->lanes : 0)
                knowledge_join(lane_knowledge(warp, lane), gathered);
    knowledge_clear(gathered);
}

static bool reaches(const struct access *access, enum scope scope) {
    return scope_of(access->op) >= scope &&
           (scope == SCOPE_BLOCK || (scope == SCOPE_CLUSTER ? access->warp->launch->cluster_size > 1
                                                            : object_is_global(access->object)));
}

#define EACH_SCOPE_REACHED(scope, access)                    \
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) \
        if (reaches(access, scope))

// The table of what has been published at a lane's address.
static struct map *table_for(const struct access *access, unsigned lane, enum scope scope,
                             uint64_t *address) {
    uint64_t offset = access->start + access->offsets[lane];
    uint64_t audience = scope == SCOPE_DEVICE ? access->warp->launch->device : MAX_DEVICES + scope;
    *address = (access->object->base + offset) | audience << 56;
    return scope == SCOPE_BLOCK     ? &access->warp->block->order->released
           : scope == SCOPE_CLUSTER ? &access->warp->block->first->order->released
                                    : &released[stripe_of(access->object, offset)];
}

void order_acquire(const struct access *access, unsigned lane) {
    const struct op *op = access->op;
    bool is_acquire = op->ordering & ORDER_ACQUIRE;
    // A thread that ignores the value cannot know what it came after.
    if (!is_acquire && (op->flags & OP_RESULT_UNUSED))
        return;
    EACH_SCOPE_REACHED(scope, access) {
        uint64_t address = 0;
        const struct map *table = table_for(access, lane, scope, &address);
        const struct publication *published = map_get(table, &address, sizeof address);
        if (!published || !published->clock)
            continue;
        struct knowledge *k = lane_knowledge(access->warp, lane);
        if (is_acquire || forgives_half_a_handover())
            knowledge_learn(k, published);
        else
            clock_join(&k->observed[scope], published->clock);
    }
}

static struct location *location_at(struct map *table, uint64_t address, bool carries_on) {
    static _Atomic uint64_t lineages;
    struct location **place = (struct location **)map_place(table, &address, sizeof address);
    if (!*place)
        *place = ARENA_NEW(&table->keys, struct location);
    struct publication *published = &(*place)->published;
    if (!carries_on || !published->lineage) {
        clock_clear(&published->clock);
        published->lineage = ++lineages;
    }
    return *place;
}

static void publish(const struct access *access, unsigned lane, struct clock *past) {
    const struct block_order *order = access->warp->block->order;
    const struct knowledge *own = &order->warps[access->warp->index].lanes[lane],
                           *common = &order->common;
    EACH_SCOPE_REACHED(scope, access) {
        uint64_t address = 0;
        struct map *table = table_for(access, lane, scope, &address);
        if (!(past || own->fenced[scope] || common->fenced[scope] ||
              map_get(table, &address, sizeof address)))
            continue;
        // A read-modify-write carries on what was published before it; a store does not.
        struct location *location = location_at(table, address, access->effects & EFFECT_READ);
        struct clock **published = &location->published.clock;
        uint64_t thread =
            record_create(order->serial, 0, access->warp->index * WARP_SIZE + lane, 0);
        if (access->op->ordering & ORDER_RELEASE) {
            location->releaser = thread;
            clock_clear(&location->released);
            clock_join(&location->released, past);
        } else if (location->releaser == thread) {
            clock_join(published, location->released);
        }
        clock_join(published, past);
        clock_join(published, own->fenced[scope]);
        clock_join(published, common->fenced[scope]);
        if (scope == SCOPE_DEVICE && !has_released)
            has_released = true;
        if (scope >= SCOPE_DEVICE && !access->object->history->has_publications)
            access->object->history->has_publications = true;
    }
}

void order_release(const struct access *access, unsigned lane) {
    struct clock *past = access->op->ordering & ORDER_RELEASE ? order_past(access->warp, lane)
                         : tells_of_reads(access)
                             ? order_past_of(access->warp, lane_bit(lane), ORDERS_READS)
                             : NULL;
    publish(access, lane, past);
    clock_clear(&past);
}

bool order_has_publications(const struct access *access) {
    const struct block_order *order = access->warp->block->order;
    return (access->op->ordering & ORDER_RELEASE) || tells_of_reads(access) ||
           order_of(access->warp)->has_knowledge || order->common.fenced[SCOPE_BLOCK] ||
           order->released.count || access->warp->block->first->order->released.count ||
           (has_released && object_is_global(access->object));
}

static inline bool covers_by(enum effort effort, const struct clock *clock, record r,
                             uint32_t lanes) {
    struct clock_point at = {record_block(r), record_thread(r) / WARP_SIZE, lanes, record_time(r),
                             record_is_async(r)};
    if (!clock || (!at.is_ticket && clock_covers(clock, at, effort)))
        return clock;
    at.block += READS_ONLY;
    return (at.is_ticket || !kind_writes(record_kind(r))) && clock_covers(clock, at, effort);
}

bool order_clock_covers(const struct clock *clock, record r, uint32_t lanes) {
    return covers_by(EFFORT_FULL, clock, r, lanes);
}

static bool covers(const struct clock *clock, record r) {
    return order_clock_covers(clock, r, lane_bit(record_thread(r) % WARP_SIZE));
}

static bool has_met(const struct warp *warp, unsigned lane, record earlier) {
    const struct warp_order *w = order_of(warp);
    uint32_t thread = record_thread(earlier), time = record_time(earlier);
    enum meeting needed = kind_writes(record_kind(earlier)) ? ORDERS_ALL : ORDERS_READS;
    return record_block(earlier) == warp->block->order->serial &&
           thread / WARP_SIZE == warp->index && !record_is_async(earlier) &&
           (thread % WARP_SIZE == lane || time < w->all_met[needed] ||
            (w->has_pairs && time < w->pair_met[needed][lane][thread % WARP_SIZE]));
}

static inline bool knows_by(enum effort effort, const struct warp *warp, const struct knowledge *k,
                            record earlier) {
    uint32_t lanes = lane_bit(record_thread(earlier) % WARP_SIZE);
    for (size_t i = 0; order_of(warp)->has_knowledge && i < UNSETTLED_KEPT; i++)
        if (covers_by(effort, k->unsettled[i].clock, earlier, lanes))
            return true;
    return covers_by(effort, k->known, earlier, lanes) ||
           covers_by(effort, warp->block->order->common.known, earlier, lanes);
}

bool order_would_precede(const struct warp *warp, unsigned lane, const struct knowledge *k,
                         record earlier) {
    return has_met(warp, lane, earlier) || knows_by(EFFORT_SOME, warp, k, earlier) ||
           knows_by(EFFORT_FULL, warp, k, earlier);
}

bool order_precedes(const struct warp *warp, unsigned lane, record earlier) {
    return order_would_precede(warp, lane, &order_of(warp)->lanes[lane], earlier);
}

bool order_plainly_precedes(const struct warp *warp, unsigned lane, record earlier) {
    return has_met(warp, lane, earlier) ||
           knows_by(EFFORT_LEAST, warp, &order_of(warp)->lanes[lane], earlier);
}

bool order_precedes_lanes(const struct warp *warp, uint32_t lanes, record earlier) {
    const struct warp_order *w = order_of(warp);
    if (w->uninformed)
        return false;
    if (covers_by(EFFORT_LEAST, warp->block->order->common.known, earlier, ALL_LANES))
        return true;
    const struct clock *last = NULL;
    EACH_BIT(lane, w->has_knowledge ? lanes : 0) {
        const struct clock *known = w->lanes[lane].known;
        if (!known || (known != last && !covers_by(EFFORT_LEAST, known, earlier, ALL_LANES)))
            return false;
        last = known;
    }
    return last;
}

bool order_is_fenced(const struct warp *warp, unsigned lane, enum proxy proxy, record earlier,
                     uint32_t its_lanes) {
    const struct clock *own = knowledge_settled(&order_of(warp)->lanes[lane])->known;
    return order_clock_covers(clock_inner(own, proxy), earlier, its_lanes) ||
           order_clock_covers(clock_inner(warp->block->order->common.known, proxy), earlier,
                              its_lanes);
}

bool order_has_awaited_grid(const struct warp *warp, uint32_t lanes) {
    struct clock_point wait = {READS_ONLY, 0, 1, warp->launch->first_block};
    if (clock_covers(warp->block->order->common.known, wait, EFFORT_FULL))
        return true;
    EACH_BIT(lane, lanes)
        if (!clock_covers(knowledge_settled(&order_of(warp)->lanes[lane])->known, wait,
                          EFFORT_FULL))
            return false;
    return lanes;
}

bool order_block_knows(const struct block *block, record first, uint32_t lanes) {
    return covers_by(EFFORT_LEAST, block->order->common.known, first, lanes);
}

bool order_lacks_only_fence(const struct warp *warp, unsigned lane, record earlier) {
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++)
        if (covers(order_of(warp)->lanes[lane].observed[scope], earlier) ||
            covers(warp->block->order->common.observed[scope], earlier))
            return true;
    return false;
}
