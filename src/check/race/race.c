// The race checker's side of a launch: which accesses are watched, and under which locks.
#include "check/race/race.h"

#include "check/host_watch/watch.h"
#include "check/race/lifetime.h"
#include "check/race/log/log_writer.h"
#include "check/race/order/completion.h"
#include "check/race/order/locks.h"
#include "check/race/order/order.h"
#include "check/race/order/stripes.h"
#include "check/race/race_report.h"
#include "check/race/streams/early_start.h"
#include "check/race/streams/signals.h"
#include "check/race/unused/undo.h"
#include "check/race/unused/unused.h"

static struct {
    struct past_launch *launch;
    uint64_t run;
    uint32_t ordered_below;
    bool has_concurrent_work;
    atomic_bool is_cut_short;
    struct spinlock lock;
    VEC(struct object *) touched;
} current;

static __attribute__((noinline)) void first_touch(const struct access *access) {
    struct object *object = access->object;
    struct history *history = history_require(object);
    // What a kernel can free may be gone by the end of the run.
    bool stays = object->kind != OBJECT_HEAP && object->kind != OBJECT_WORKSPACE;
    spinlock_take(&history->lock);
    if (history->run != current.run) {
        bool follows_all = history->last_block < current.ordered_below;
        global_log_open(object, stays && follows_all && !checks.is_reference);
        stripes_lay_out(object, kind_is_strong(access_kind_of(access)));
        history->devices = (follows_all ? 0 : history->devices) | 1U << current.launch->device;
        history->last_block = MAX(history->last_block, current.launch->first_block);
        history->has_concurrent_uses = false;
        EACH(use, &history->uses)
            history->has_concurrent_uses |= !work_precedes_current(&use->work);
        if (stays) {
            spinlock_take(&current.lock);
            vec_push(&current.touched, object);
            spinlock_release(&current.lock);
        } else {
            history->last_writer = history->last_block;
        }
        history->run = current.run;
    }
    spinlock_release(&history->lock);
}

static bool is_watched(const struct access *access) {
    return (object_is_global(access->object) || object_is_shared(access->object)) &&
           !(access->op->flags & OP_SPECULATIVE);
}

static __attribute__((noinline)) void check_in_cells(const struct access *access,
                                                     const struct site *site) {
    struct visit visit = visit_for(access, site);
    if (object_is_global(access->object) && access->warp->launch->is_parallel) {
        stripes_take(access);
        access->warp->block->order->holds = HOLDS_STRIPES;
    }
    if (UNLIKELY(current.has_concurrent_work) && object_is_global(access->object))
        signals_observe_launches(&visit);
    if ((STRONG_WRITES >> record_kind(visit.own) & 1) && access->warp->launch->synchronises)
        locks_before_strong_write(access, site);
    visit_cells(&visit);
}

static __attribute__((noinline)) void check_against_host(const struct access *access,
                                                         const struct site *site) {
    struct visit visit = visit_for(access, site);
    signals_check_uses(&visit);
}

static __attribute__((noinline)) void check_access(const struct access *access) {
    struct warp *warp = access->warp;
    struct object *object = access->object;
    struct block_order *order = warp->block->order;
    if (object_is_global(object))
        undo_before_access(access);
    if (!is_watched(access))
        return;
    if (object_is_host_visible(object))
        watch_access(access);
    if (order->is_out_of_time)
        return;
    const struct site *site = warp_site(warp, warp->frame, access->op);
    if (UNLIKELY(order->holding_warps))
        site_mark_guarded(site);
    if (!object_is_global(object)) {
        if (UNLIKELY(warp->launch->flat_shared))
            lifetime_note_access(access, site);
        if (!shared_log_take(&order->shared_log, access, site))
            check_in_cells(access, site);
        return;
    }
    if (UNLIKELY(!object->history || object->history->run != current.run))
        first_touch(access);
    if (UNLIKELY(object->history->has_concurrent_uses))
        check_against_host(access, site);
    if (global_log_take(access, site))
        order->holds = HOLDS_GLOBAL_LOG;
    else
        check_in_cells(access, site);
}

static inline bool is_plain(const struct op *op, const struct block_order *order) {
    return !(op->ordering | op->route | (op->flags & (OP_POLLS | OP_SPECULATIVE)) |
             order->is_out_of_time | order->holding_warps);
}

static inline bool is_open_to_reads(const struct object *object) {
    const struct history *history = object->history;
    return history && history->run == current.run && !history->has_concurrent_uses &&
           !object_is_host_visible(object);
}

// Most accesses are plain reads that only need writing down.
static void before_access(const struct access *access) {
    struct warp *warp = access->warp;
    struct block_order *order = warp->block->order;
    if (access->effects == EFFECT_READ && is_plain(access->op, order)) {
        const struct site *site = warp_site(warp, warp->frame, access->op);
        if (object_is_shared(access->object)
                ? !warp->launch->flat_shared &&
                      shared_log_take_read(&order->shared_log, access, site)
                : is_open_to_reads(access->object) && global_log_take_read(access, site))
            return;
    }
    check_access(access);
}

static __attribute__((noinline)) void end_access(const struct access *access) {
    struct block *block = access->warp->block;
    if (block->order->holds == HOLDS_GLOBAL_LOG)
        log_writer_leave(block->worker->log_writer);
    else if (block->order->holds == HOLDS_STRIPES)
        stripes_release(access);
    block->order->holds = HOLDS_NOTHING;
    if (UNLIKELY(block->order->holding_warps))
        locks_after_access(access);
}

static void after_access(const struct access *access) {
    const struct block_order *order = access->warp->block->order;
    if (order->holds != HOLDS_NOTHING || order->holding_warps)
        end_access(access);
}

static uint32_t on_scattered_read(const struct scattered_read *read) {
    struct warp *warp = read->warp;
    uint32_t lanes = 0;
    EACH_BIT(lane, is_plain(read->op, warp->block->order) ? read->lanes : 0)
        lanes |= (uint32_t)is_open_to_reads(read->objects[lane]) << lane;
    return lanes ? global_log_take_reads(read, lanes, warp_site(warp, warp->frame, read->op)) : 0;
}

static void on_block_begin(struct block *block) {
    if (!block->order)
        block->order = NEW(struct block_order);
    struct block_order *order = block->order;
    uint32_t serial = current.launch->first_block + (uint32_t)block->number;
    // Records of blocks with lower numbers are ignored. But those of an earlier cluster, or of a
    // block that a resumed launch had started, may be the higher.
    if (!block->rank && (order->shared.word_count * 4 < block->launch->shared_bytes ||
                         order->last_user >= serial || order->generation != blocks_generation())) {
        cells_deinit(&order->shared);
        cells_init(&order->shared, block->launch->shared_bytes, false);
        order->generation = blocks_generation();
    }
    block->first->order->last_user = serial;
    order_block_begin(block, serial);
}

static void on_block_end(struct block *block) {
    if (block->order->is_out_of_time) {
        current.is_cut_short = true;
        undo_give_up();
    }
    unused_note_block_end(block);
    locks_end_block(block);
    lifetime_end_block(block);
    completion_end_block(block);
    order_block_end(block);
}

static void on_launch_begin(struct launch *launch) {
    current.launch = launch_of_block(launch->first_block);
    current.run++;
    current.is_cut_short = false;
    current.has_concurrent_work = timeline_has_concurrent_work();
    current.ordered_below =
        MIN(blocks_ordered_below(), launch->prerequisite ?: launch->first_block);
    early_start_begin_run(launch);
    visit_begin_launch(launch, current.ordered_below);
    global_log_begin_run(launch, current.ordered_below);
    unused_begin_launch(launch);
}

static void end_touch(struct object *object) {
    struct history *history = object->history;
    if (global_log_end_run(object))
        history->last_writer = MAX(history->last_writer, current.launch->first_block);
}

static void on_launch_end(struct launch *launch) {
    current.launch->is_live = launch->result == LAUNCH_PARKED;
    signals_end_run();
    while (current.touched.count)
        end_touch(vec_pop(&current.touched));
    watch_end_run(launch);
    unused_end_launch(launch);
    if (current.is_cut_short)
        notice(MESSAGE_NOTE,
               "a warp synchronised more than %s times, and its block was not checked for races "
               "after that",
               GROUPED(LAST_TIME));
    if (spills_overflowed()) {
        current.is_cut_short = true;
        notice(MESSAGE_NOTE,
               "more than %s accesses by warps were unordered at once, and later work was not "
               "checked for races with the rest",
               GROUPED(MAX_SPILLS));
    }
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
    launch->prerequisite = early_start_prerequisite(launch);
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
    .on_scattered_read = on_scattered_read,
    .on_async_wait = completion_on_wait,
    .on_phase = completion_on_phase,
    .on_fence = order_on_fence,
    .on_exchange = order_on_exchange,
    .on_barrier_arrive = order_on_barrier_arrive,
    .on_barrier_complete = order_on_barrier_complete,
};
