// Checks each access of a kernel against the few earlier ones that its word remembers.
#include "check/race/race.h"

#include "check/race/guard.h"
#include "check/race/order.h"
#include "check/race/party.h"

static struct {
    const struct past_launch *launch;
    record retired, ordered; // records below these are forgotten, and precede this launch
    atomic_bool is_cut_short;
    struct spinlock lock;
    VEC(struct object *) host_visible; // that this launch has touched
} current;

static struct {
    _Alignas(64) struct spinlock lock;
} stripes[STRIPE_COUNT];

enum {
    STRONG_READS = 1 << KIND_ATOMIC_READ | 1 << KIND_BLOCK_ATOMIC_READ,
    STRONG_WRITES = 1 << KIND_ATOMIC_WRITE | 1 << KIND_BLOCK_ATOMIC_WRITE | 1 << KIND_VOLATILE_WRITE,
};

// For each kind, the kinds that it may conflict with, and those whose conflicts it all shares.
static uint8_t rivals[KIND_COUNT], stands_for[KIND_COUNT];

// One access, as each of its lanes sees it.
struct visit {
    const struct access *access;
    struct cells *cells;
    record own; // for lane 0
    record forgotten, ordered, block_start, last_barrier;
    uint16_t site;
    uint8_t rivals, stands_for;
    uint8_t absorbs; // kinds that it replaces even if they are unordered
    bool others_unknown; // no clock can order any other warp's or block's access of this launch
};

static void build_tables(void) {
    for (enum access_kind a = 0; a < KIND_COUNT; a++)
        for (enum access_kind b = 0; b < KIND_COUNT; b++)
            rivals[a] |= kinds_conflict(a, b, false) << b;
    for (enum access_kind a = 0; a < KIND_COUNT; a++)
        for (enum access_kind b = 0; b < KIND_COUNT; b++)
            stands_for[a] |= (!(rivals[b] & ~rivals[a]) && (a == b || !kind_is_strong(a) || (kind_is_strong(b) && !kind_is_block_scoped(a)))) << b;
}

static enum access_kind kind_of(const struct access *access) {
    const struct op *op = access->op;
    bool writes = access->effects & EFFECT_WRITE, is_strong = op->ordering & ORDER_STRONG;
    if (access->effects & EFFECT_ASYNC)
        return KIND_IN_FLIGHT;
    if ((op->ordering & ORDER_VOLATILE) && object_is_shared(access->object)) {
        if (writes)
            return KIND_VOLATILE_WRITE;
        is_strong = false;
    }
    if (!is_strong && !(op->flags & OP_POLLS))
        return writes ? KIND_WRITE : KIND_READ;
    if (op->ordering & ORDER_BLOCK_SCOPE)
        return writes ? KIND_BLOCK_ATOMIC_WRITE : KIND_BLOCK_ATOMIC_READ;
    return writes ? KIND_ATOMIC_WRITE : KIND_ATOMIC_READ;
}

static inline bool surely_precedes(const struct visit *v, record r) {
    return r < v->ordered || (r - v->block_start < v->last_barrier - v->block_start && record_kind(r) != KIND_IN_FLIGHT);
}

static inline bool precedes(const struct visit *v, unsigned lane, record r) {
    const record SAME_WARP = ~(record)0 << BLOCK_SHIFT | (record)(MAX_WARPS - 1) * WARP_SIZE << THREAD_SHIFT;
    if (record_block(r) < current.launch->first_block)
        return work_precedes_current(&launch_of_block(record_block(r))->work);
    if (record_kind(r) == KIND_IN_FLIGHT || (v->others_unknown && ((r ^ v->own) & SAME_WARP)))
        return false;
    return order_precedes(v->access->warp, lane, r);
}

// The earlier write's value is in memory, unless it belongs to this very instruction.
static bool writes_same_value(const struct visit *v, unsigned lane, record earlier, uint16_t site) {
    const struct access *access = v->access;
    uint8_t mine[UINT8_MAX], theirs[UINT8_MAX];
    unsigned other = record_thread(earlier) % WARP_SIZE;
    if (checks.is_strict || (access->effects & EFFECT_READ) || !kind_writes(record_kind(earlier)) ||
        (record_kind(earlier) < KIND_VOLATILE_WRITE && party_of_record(earlier, site).role[0] == 'a'))
        return false;
    access_stored_bytes(access, lane, mine);
    if (earlier == v->own + (other << THREAD_SHIFT) && site == v->site && other < lane && (access->lanes >> other & 1) && access->offsets[other] == access->offsets[lane])
        access_stored_bytes(access, other, theirs);
    else
        memcpy(theirs, access->data + access->offsets[lane], access->size);
    return memcmp(mine, theirs, access->size) == 0;
}

static bool records_conflict(record a, record b) {
    return kinds_conflict(record_kind(a), record_kind(b), record_block(a) == record_block(b));
}

// A strong write precedes whatever follows a strong read of it, even without fences. Any strong
// read in a cell is later than its strong writes, which evict those before them.
static bool was_observed(const struct visit *v, unsigned lane, const struct cell *cell, record write) {
    for (unsigned slot = 0; slot < CELL_SLOTS && kind_writes(record_kind(write)) && kind_is_strong(record_kind(write)); slot++) {
        record r = cell->records[slot];
        if (r >= v->forgotten && (STRONG_READS >> record_kind(r) & 1) && !records_conflict(r, write) && (surely_precedes(v, r) || precedes(v, lane, r)))
            return true;
    }
    return false;
}

static __attribute__((noinline)) void found_race(const struct visit *v, unsigned lane, const struct cell *cell, unsigned slot, uint64_t offset) {
    const struct access *access = v->access;
    record own = v->own + (lane << THREAD_SHIFT), earlier = cell->records[slot];
    uint16_t site = cell->sites[slot];
    if (!records_conflict(earlier, own) || writes_same_value(v, lane, earlier, site) || was_observed(v, lane, cell, earlier))
        return;
    const char *advice = order_lacks_only_fence(access->warp, lane, earlier) ? "a fence is missing after the atomic that saw the other thread's signal" : NULL;
    report_race(party_of_record(earlier, site), party_of_record(own, v->site), access->object, offset - access->object->offset, access->warp->block, advice);
}

// How little is lost by forgetting a record for one's own. Whatever races with a nearby access of
// the same kind is likely to race with this one too.
static inline unsigned expendability(record r, record own) {
    record differences = r ^ own;
    unsigned nearness = differences >> BLOCK_SHIFT ? 0 : record_thread(differences) / WARP_SIZE ? 1 : 2;
    unsigned likeness = record_kind(r) == record_kind(own) ? 2 : !kind_writes(record_kind(r));
    return 4 * likeness + nearness;
}

// Returns whether any other lane of the warp would surely find no race here either.
static inline bool visit_cell(const struct visit *v, unsigned lane, struct cell *cell, uint64_t offset) {
    record own = v->own + (lane << THREAD_SHIFT);
    unsigned victim = 0, best = 0, obsolete = 0;
    bool is_quiet = true;
    for (unsigned slot = 0; slot < CELL_SLOTS; slot++) {
        record r = cell->records[slot];
        unsigned worth_losing = UINT8_MAX - slot, kind = 1U << record_kind(r);
        if (r >= v->forgotten) {
            bool is_sure = surely_precedes(v, r), is_ordered = is_sure || precedes(v, lane, r);
            is_quiet &= is_sure || !(v->rivals & kind);
            if (UNLIKELY(!is_ordered && (v->rivals & kind)))
                found_race(v, lane, cell, slot, offset);
            if ((is_ordered && (v->stands_for & kind)) || ((v->absorbs & kind) && !records_conflict(r, own)))
                obsolete |= 1U << slot;
            else
                worth_losing = expendability(r, own);
        }
        if (worth_losing >= best) {
            best = worth_losing;
            victim = slot;
        }
    }
    EACH_BIT(slot, obsolete)
        cell->records[slot] = 0;
    cell->records[victim] = own;
    cell->sites[victim] = v->site;
    return is_quiet;
}

static __attribute__((noinline)) void visit_bytes(const struct visit *v, unsigned lane, uint64_t offset, unsigned size) {
    struct cell *parts = cells_split(v->cells, offset / 4);
    for (uint64_t at = offset; at < offset + size; at++)
        visit_cell(v, lane, &parts[at % 4], at);
    if (size == 4 && !memcmp(parts, parts + 1, 3 * sizeof *parts))
        v->cells->words[offset / 4] = parts[0];
}

static inline bool visit_lane(const struct visit *v, unsigned lane) {
    uint64_t offset = v->access->start + v->access->offsets[lane], end = offset + v->access->size;
    bool is_quiet = true;
    for (unsigned size; offset < end; offset += size) {
        struct cell *cell = &v->cells->words[offset / 4];
        size = (unsigned)MIN(end - offset, 4 - offset % 4);
        if (LIKELY(size == 4 && cell->records[0] != SPLIT_CELL)) {
            is_quiet &= visit_cell(v, lane, cell, offset);
        } else {
            visit_bytes(v, lane, offset, size);
            is_quiet = false;
        }
    }
    return is_quiet;
}

// When many lanes read one word, two of them say all that a cell can remember.
static void visit_lanes(const struct visit *v) {
    const struct access *access = v->access;
    uint32_t quiet_offset = 0, repeats = 0;
    EACH_BIT(lane, access->lanes) {
        repeats = access->offsets[lane] == quiet_offset ? repeats : 0;
        quiet_offset = access->offsets[lane];
        if (repeats < 2)
            repeats = visit_lane(v, lane) ? repeats + 1 : 0;
    }
}

// Lanes take their turns in order, each seeing what the one before it published.
static void visit_strong_lanes(struct visit *v) {
    const struct access *access = v->access;
    struct warp_order *w = &access->warp->block->order->warps[access->warp->index];
    if (!order_has_publications(access)) {
        visit_lanes(v);
        return;
    }
    v->others_unknown = false;
    EACH_BIT(lane, access->lanes) {
        if (access->effects & EFFECT_READ)
            order_acquire(access, lane);
        v->own = record_create(record_block(v->own), w->time, record_thread(v->own), record_kind(v->own));
        w->has_accessed = true;
        visit_lane(v, lane);
        if (access->effects & EFFECT_WRITE)
            order_release(access, lane);
    }
}

// An atomic whose result is used has observed all the atomics before it, and so stands for them.
static uint8_t absorbed_kinds(const struct access *access, enum access_kind kind) {
    if (!kind_writes(kind) || !kind_is_strong(kind))
        return 0;
    bool observes = (access->effects & EFFECT_READ) && !(access->op->flags & OP_RESULT_UNUSED);
    return STRONG_READS | (observes ? STRONG_WRITES : 0);
}

static struct visit visit_for(const struct access *access, const struct site *site) {
    const struct warp *warp = access->warp;
    struct block_order *order = warp->block->order;
    struct warp_order *w = &order->warps[warp->index];
    enum access_kind kind = kind_of(access);
    bool is_shared = object_is_shared(access->object);
    record block_start = record_create(order->serial, 0, 0, 0);
    w->has_accessed = true;
    return (struct visit){
        .access = access,
        .cells = is_shared ? &order->shared : &access->object->history->cells,
        .own = record_create(order->serial, w->time, warp->index * WARP_SIZE, kind),
        .forgotten = is_shared ? block_start : current.retired,
        .ordered = current.ordered,
        .block_start = block_start,
        .last_barrier = record_create(order->serial, order->barrier_time, 0, 0),
        .site = (uint16_t)MIN(site->id, UNKNOWN_SITE),
        .rivals = rivals[kind],
        .stands_for = stands_for[kind],
        .absorbs = absorbed_kinds(access, kind),
        .others_unknown = !w->has_knowledge && !order->common.known,
    };
}

static __attribute__((noinline)) void first_touch(struct object *object, const struct launch *launch) {
    struct history *history = history_require(object);
    spinlock_take(&history->lock);
    if (history->launch_serial != launch->serial) {
        if (!history->cells.words)
            cells_init(&history->cells, object->size);
        history->last_block = current.launch->first_block;
        history->has_concurrent_uses = false;
        EACH(use, &history->uses)
            history->has_concurrent_uses |= !use->is_launch && !work_precedes_current(&use->work);
        if (can_be_guarded(object)) {
            history->touched[0] = history->touched[1] = (struct extent){UINT64_MAX, 0};
            spinlock_take(&current.lock);
            vec_push(&current.host_visible, object);
            spinlock_release(&current.lock);
        }
        history->launch_serial = launch->serial;
    }
    spinlock_release(&history->lock);
}

static struct span span_of(const struct access *access) {
    uint32_t low = UINT32_MAX, high = 0;
    EACH_BIT(lane, access->lanes) {
        low = MIN(low, access->offsets[lane]);
        high = MAX(high, access->offsets[lane]);
    }
    return (struct span){access->object, access->start + low, (uint64_t)high - low + access->size};
}

static void widen_extent(const struct access *access) {
    struct extent *extent = &access->object->history->touched[!!(access->effects & EFFECT_WRITE)];
    struct span span = span_of(access);
    for (uint64_t old = extent->start; span.offset < old && !atomic_compare_exchange_weak(&extent->start, &old, span.offset);)
        continue;
    for (uint64_t old = extent->end, end = span.offset + span.size; end > old && !atomic_compare_exchange_weak(&extent->end, &old, end);)
        continue;
}

static void check_against_uses(const struct visit *v) {
    const struct access *access = v->access;
    struct span span = span_of(access);
    EACH(use, &access->object->history->uses) {
        if (use->is_launch || (use->kind == USE_READ && !(access->effects & EFFECT_WRITE)) ||
            use_overlap(use, span.offset, span.size) == UINT64_MAX || work_precedes_current(&use->work))
            continue;
        EACH_BIT(lane, access->lanes) {
            uint64_t at = use_overlap(use, access->start + access->offsets[lane], access->size);
            if (at != UINT64_MAX)
                report_race(party_of_use(use), party_of_record(v->own + (lane << THREAD_SHIFT), v->site), access->object, at, access->warp->block, NULL);
        }
    }
}

// In ascending order, so that workers cannot deadlock.
static void for_stripes(const struct access *access, void (*action)(struct spinlock *)) {
    uint32_t set[STRIPE_COUNT / 32] = {0};
    EACH_BIT(lane, access->is_contiguous ? 0x80008001 : access->lanes) {
        unsigned stripe = stripe_of(access->object, access->start + access->offsets[lane]);
        set[stripe / 32] |= UINT32_C(1) << stripe % 32;
    }
    for (size_t i = 0; i < COUNT_OF(set); i++)
        EACH_BIT(bit, set[i])
            action(&stripes[32 * i + bit].lock);
}

static bool is_watched(const struct access *access) {
    return (object_is_global(access->object) || object_is_shared(access->object)) && !(access->op->flags & OP_SPECULATIVE);
}

static bool needs_locks(const struct access *access) {
    return access->warp->launch->is_parallel && object_is_global(access->object) && is_watched(access);
}

static void before_access(const struct access *access) {
    struct warp *warp = access->warp;
    struct object *object = access->object;
    bool is_global = object_is_global(object);
    if (needs_locks(access))
        for_stripes(access, spinlock_take);
    if (!is_watched(access) || warp->block->order->is_out_of_time)
        return;
    if (is_global && UNLIKELY(!object->history || object->history->launch_serial != warp->launch->serial))
        first_touch(object, warp->launch);
    struct visit visit = visit_for(access, warp_site(warp, warp->frame, access->op));
    if (is_global && UNLIKELY(object->history->has_concurrent_uses))
        check_against_uses(&visit);
    if (can_be_guarded(object))
        widen_extent(access);
    if (kind_is_strong(record_kind(visit.own)) && access->op->ordering)
        visit_strong_lanes(&visit);
    else
        visit_lanes(&visit);
}

static void after_access(const struct access *access) {
    if (needs_locks(access))
        for_stripes(access, spinlock_release);
}

static void land(struct cell *cell, record in_flight, record landed, bool keeps_time) {
    const record TIME = (record)LAST_TIME << TIME_SHIFT;
    for (size_t slot = 0; slot < CELL_SLOTS; slot++)
        if (!((cell->records[slot] ^ in_flight) & ~TIME))
            cell->records[slot] = keeps_time ? (landed & ~TIME) | (cell->records[slot] & TIME) : landed;
}

// The copy becomes a write by its thread: now, or before the arrival that the mbarrier passes on.
static void on_copy_complete(const struct access *write, bool at_mbarrier) {
    struct block_order *order = write->warp->block->order;
    struct warp_order *w = &order->warps[write->warp->index];
    w->has_accessed = true;
    EACH_BIT(lane, write->lanes) {
        uint32_t thread = write->warp->index * WARP_SIZE + lane;
        for (uint64_t at = write->start + write->offsets[lane], end = at + write->size; at < end; at++)
            land((struct cell *)cell_of_byte(&order->shared, at), record_create(order->serial, 0, thread, KIND_IN_FLIGHT),
                 record_create(order->serial, w->time, thread, KIND_WRITE), at_mbarrier);
    }
}

static void on_block_begin(struct block *block) {
    if (!block->order)
        block->order = NEW(struct block_order);
    struct block_order *order = block->order;
    if (order->shared.word_count * 4 < block->launch->shared_bytes || order->generation != blocks_generation()) {
        cells_deinit(&order->shared);
        cells_init(&order->shared, block->launch->shared_bytes);
        order->generation = blocks_generation();
    }
    order_block_begin(block, current.launch->first_block + (uint32_t)block->number);
}

static void on_block_end(struct block *block) {
    if (block->order->is_out_of_time)
        current.is_cut_short = true;
    order_block_end(block);
}

static void on_launch_end(struct launch *launch) {
    (void)launch;
    order_launch_end();
    while (current.host_visible.count) {
        struct object *object = vec_pop(&current.host_visible);
        for (enum use_kind kind = USE_READ; kind <= USE_WRITE; kind++) {
            const struct extent *extent = &object->history->touched[kind];
            if (extent->end)
                history_add_use(object->history, (struct use){current.launch->work, kind, true, extent->start, extent->end - extent->start, 0, 1});
        }
        guard_request(object);
    }
    if (current.is_cut_short)
        notice(MESSAGE_NOTE, "a warp synchronised more than %s times, and its block was not checked for races after that", GROUPED(LAST_TIME));
}

bool race_admit(const struct launch *launch, const struct work *work) {
    if (!rivals[KIND_WRITE])
        build_tables();
    current.is_cut_short = false;
    current.launch = launches_add(launch, work);
    if (!current.launch) {
        notice(MESSAGE_NOTE, "a launch of more than %s blocks was not checked for races", GROUPED(LAST_BLOCK));
        return false;
    }
    current.retired = record_create(blocks_retired_below(), 0, 0, 0);
    current.ordered = record_create(MIN(blocks_ordered_below(), current.launch->first_block), 0, 0, 0);
    return true;
}

bool race_was_cut_short(void) {
    return current.is_cut_short;
}

const struct observer race_observer = {
    .on_launch_end = on_launch_end,
    .on_block_begin = on_block_begin,
    .on_block_end = on_block_end,
    .before_access = before_access,
    .after_access = after_access,
    .on_copy_complete = on_copy_complete,
    .on_fence = order_on_fence,
    .on_exchange = order_on_exchange,
    .on_barrier_arrive = order_on_barrier_arrive,
    .on_barrier_complete = order_on_barrier_complete,
};
