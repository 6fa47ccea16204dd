// The race checker's side of a launch: which accesses are watched, and under which locks.
#include "check/race/race.h"

#include "check/race/guard.h"
#include "check/race/order.h"
#include "check/race/party.h"
#include "check/race/visit.h"

static struct {
    struct past_launch *launch;
    uint64_t run;
    bool has_concurrent_work;
    atomic_bool is_cut_short;
    struct spinlock lock;
    VEC(struct object *) host_visible; // that this launch has touched
    VEC(struct work) awaited;          // other launches whose signals it has waited for
} current;

static struct { _Alignas(64) struct spinlock lock; } stripes[STRIPE_COUNT];

static __attribute__((noinline)) void first_touch(struct object *object) {
    struct history *history = history_require(object);
    spinlock_take(&history->lock);
    if (history->run != current.run) {
        if (!history->cells.words)
            cells_init(&history->cells, object->size);
        history->last_block = MAX(history->last_block, current.launch->first_block);
        history->has_concurrent_uses = false;
        EACH(use, &history->uses)
            history->has_concurrent_uses |= !use->is_launch && !work_precedes_current(&use->work);
        if (can_be_guarded(object)) {
            history->touched[0] = history->touched[1] = (struct extent){UINT64_MAX, 0};
            spinlock_take(&current.lock);
            vec_push(&current.host_visible, object);
            spinlock_release(&current.lock);
        }
        history->run = current.run;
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
    for (uint64_t old = extent->start;
         span.offset < old && !atomic_compare_exchange_weak(&extent->start, &old, span.offset);)
        continue;
    for (uint64_t old = extent->end, end = span.offset + span.size;
         end > old && !atomic_compare_exchange_weak(&extent->end, &old, end);)
        continue;
}

// Atomics that count or accumulate are not waiting for anything.
static bool only_looks(const struct access *access, unsigned lane) {
    return !(access->effects & EFFECT_WRITE) || ptx_has(access->op->insn, MOD(CAS) | MOD(EXCH)) ||
           !op_source(access->op, access->warp->rows, SOURCE_VALUES, lane);
}

static bool is_handshake(const struct access *access, const struct use *use) {
    if (!use_is_flag_sized(use) || !(access->op->ordering & ORDER_STRONG))
        return false;
    if (use->kind == USE_READ)
        return access->warp->launch->parking;
    return (access->effects & EFFECT_READ) && !(access->op->flags & OP_RESULT_UNUSED) &&
           only_looks(access, first_lane(access->lanes));
}

static void check_against_uses(const struct visit *v) {
    const struct access *access = v->access;
    struct span span = span_of(access);
    EACH(use, &access->object->history->uses) {
        if (use->is_launch || (use->kind == USE_READ && !(access->effects & EFFECT_WRITE)) ||
            use_overlap(use, span.offset, span.size) == UINT64_MAX ||
            work_precedes_current(&use->work))
            continue;
        EACH_BIT(lane, access->lanes) {
            uint64_t at = use_overlap(use, access->start + access->offsets[lane], access->size);
            if (at == UINT64_MAX)
                continue;
            if (!is_handshake(access, use))
                report_race(party_of_use(use),
                            party_of_record(v->own + (lane << THREAD_SHIFT), v->site),
                            access->object, at, access->warp->block, NULL);
            else if (use->kind != USE_READ)
                timeline_current_learns_of(&use->work, true);
        }
    }
}

static bool is_strong_read(const struct access *access) {
    return (access->effects & EFFECT_READ) && (access->op->ordering & ORDER_STRONG) &&
           !(access->op->flags & OP_RESULT_UNUSED);
}

static void note_awaited(const struct work *work) {
    bool is_known = false;
    spinlock_take(&current.lock);
    EACH(known, &current.awaited)
        is_known |= known->serial == work->serial;
    if (!is_known)
        vec_push(&current.awaited, *work);
    spinlock_release(&current.lock);
    if (!is_known)
        timeline_current_learns_of(work, false);
}

// A thread that waits for another launch's strong write follows all that preceded that launch.
// What the launch itself did before the write is for its fences to order.
static void observe_other_launches(const struct visit *v) {
    const struct access *access = v->access;
    EACH_BIT(lane, access->lanes) {
        const struct cell *cell = cell_of_byte(v->cells, access->start + access->offsets[lane]);
        for (size_t slot = 0; slot < CELL_SLOTS; slot++) {
            record r = cell->records[slot];
            if (r < MAX(v->ordered, v->forgotten) || !kind_writes(record_kind(r)) ||
                !kind_is_strong(record_kind(r)) || !only_looks(access, lane))
                continue;
            const struct past_launch *writer = launch_of_block(record_block(r));
            if (writer != current.launch && !work_precedes_current(&writer->work))
                note_awaited(&writer->work);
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
    return (object_is_global(access->object) || object_is_shared(access->object)) &&
           !(access->op->flags & OP_SPECULATIVE);
}

static bool needs_locks(const struct access *access) {
    return access->warp->launch->is_parallel && object_is_global(access->object) &&
           is_watched(access);
}

static void before_access(const struct access *access) {
    struct warp *warp = access->warp;
    struct object *object = access->object;
    bool is_global = object_is_global(object);
    if (needs_locks(access))
        for_stripes(access, spinlock_take);
    if (!is_watched(access) || warp->block->order->is_out_of_time)
        return;
    if (is_global && UNLIKELY(!object->history || object->history->run != current.run))
        first_touch(object);
    struct visit visit = visit_for(access, warp_site(warp, warp->frame, access->op));
    if (is_global && UNLIKELY(object->history->has_concurrent_uses))
        check_against_uses(&visit);
    if (UNLIKELY(current.has_concurrent_work) && is_global && is_strong_read(access))
        observe_other_launches(&visit);
    if (can_be_guarded(object))
        widen_extent(access);
    visit_cells(&visit);
}

static void after_access(const struct access *access) {
    if (needs_locks(access))
        for_stripes(access, spinlock_release);
}

static void land(struct cell *cell, record in_flight, record landed, bool keeps_time) {
    const record TIME = (record)LAST_TIME << TIME_SHIFT;
    for (size_t slot = 0; slot < CELL_SLOTS; slot++)
        if (!((cell->records[slot] ^ in_flight) & ~TIME))
            cell->records[slot] =
                keeps_time ? (landed & ~TIME) | (cell->records[slot] & TIME) : landed;
}

// The copy becomes a write by its thread: now, or before the arrival that the mbarrier passes on.
static void on_copy_complete(const struct access *write, bool at_mbarrier) {
    struct block_order *order = write->warp->block->order;
    struct warp_order *w = &order->warps[write->warp->index];
    w->has_accessed = true;
    EACH_BIT(lane, write->lanes) {
        uint32_t thread = write->warp->index * WARP_SIZE + lane;
        for (uint64_t at = write->start + write->offsets[lane], end = at + write->size; at < end;
             at++)
            land((struct cell *)cell_of_byte(&order->shared, at),
                 record_create(order->serial, 0, thread, KIND_IN_FLIGHT),
                 record_create(order->serial, w->time, thread, KIND_WRITE), at_mbarrier);
    }
}

static void on_block_begin(struct block *block) {
    if (!block->order)
        block->order = NEW(struct block_order);
    struct block_order *order = block->order;
    uint32_t serial = current.launch->first_block + (uint32_t)block->number;
    // Records of blocks with lower numbers are ignored, but a resumed launch's may be the lower.
    if (order->shared.word_count * 4 < block->launch->shared_bytes || order->serial > serial ||
        order->generation != blocks_generation()) {
        cells_deinit(&order->shared);
        cells_init(&order->shared, block->launch->shared_bytes);
        order->generation = blocks_generation();
    }
    order_block_begin(block, serial);
}

static void on_block_end(struct block *block) {
    if (block->order->is_out_of_time)
        current.is_cut_short = true;
    order_block_end(block);
}

static void on_launch_begin(struct launch *launch) {
    current.launch = launch_of_block(launch->first_block);
    current.run++;
    current.is_cut_short = false;
    current.has_concurrent_work = timeline_has_concurrent_work();
    visit_begin_launch(launch->first_block, (uint32_t)launch->block_count);
}

static void on_launch_end(struct launch *launch) {
    current.launch->is_live = launch->result == LAUNCH_PARKED;
    while (current.awaited.count)
        timeline_current_learns_of(&vec_pop(&current.awaited), true);
    while (current.host_visible.count) {
        struct object *object = vec_pop(&current.host_visible);
        for (enum use_kind kind = USE_READ; kind <= USE_WRITE; kind++) {
            const struct extent *extent = &object->history->touched[kind];
            if (extent->end)
                history_add_use(object->history,
                                (struct use){current.launch->work, kind, true, extent->start,
                                             extent->end - extent->start, 0, 1});
        }
        guard_request(object);
    }
    if (current.is_cut_short)
        notice(MESSAGE_NOTE,
               "a warp synchronised more than %s times, and its block was not checked for races "
               "after that",
               GROUPED(LAST_TIME));
}

// What a launch has released may be acquired by one in another stream, until the host has waited.
static void forget_stale_publications(void) {
    enum { KEPT_FOR_LAUNCHES = 64 };
    static unsigned kept;
    if (timeline_has_other_streams() && blocks_retired_below() < blocks_numbered_below() &&
        (timeline_has_concurrent_work() || ++kept < KEPT_FOR_LAUNCHES))
        return;
    order_forget_publications();
    kept = 0;
}

bool race_admit(struct launch *launch, const struct work *work) {
    forget_stale_publications();
    const struct past_launch *added = launches_add(launch, work);
    if (!added) {
        notice(MESSAGE_NOTE, "a launch of more than %s blocks was not checked for races",
               GROUPED(LAST_BLOCK));
        return false;
    }
    launch->first_block = added->first_block;
    return true;
}

bool race_was_cut_short(void) {
    return current.is_cut_short;
}

const struct observer race_observer = {
    .on_launch_begin = on_launch_begin,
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
