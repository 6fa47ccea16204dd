#include "check/sync.h"

#include "cpu/exec/cluster.h"
#include "cpu/exec/mbarrier.h"
#include "cpu/memory/access.h"
#include "cuda/timeline.h"

enum { MAX_PLACES = 6 };

// Threads of a block that are at the same place for the same reason.
struct group {
    const struct site *site;
    const struct warp *warp;
    const struct path *first;
    uint32_t threads;
};

struct thread_groups {
    struct group items[MAX_PLACES];
    size_t count;
};

static bool is_same_location(const struct ptx_location *a, const struct ptx_location *b) {
    for (; a && b; a = a->caller, b = b->caller)
        if (a->file != b->file || a->line != b->line || a->column != b->column)
            return false;
    return a == b;
}

// The optimiser may copy one call in the source, as when it unrolls a loop. With -G it does not,
// and a location does not show which inlined call it is in.
static bool is_same_call(const struct site *a, const struct site *b) {
    for (; a && b && a != b; a = a->caller, b = b->caller) {
        const struct ptx_insn *x = a->op->insn, *y = b->op->insn;
        if (x != y && (!x || !y || !x->location || a->program->module->source.dwarf ||
                       !is_same_location(x->location, y->location)))
            return false;
    }
    return a == b;
}

static void count_path(struct thread_groups *thread_groups, const struct warp *warp,
                       const struct path *path) {
    bool is_polling = path->state <= PATH_ASLEEP && warp->poll_site;
    const struct site *site = is_polling ? warp->poll_site : warp_site(warp, path->frame, path->op);
    EACH(group, thread_groups) {
        // Sites leave out the cycles of a recursion.
        if (is_same_call(group->site, site) &&
            (!is_polling || group->warp->awaited == warp->awaited) &&
            (is_polling || group->first->frame->depth == path->frame->depth)) {
            group->threads += count_lanes(path->lanes);
            return;
        }
    }
    if (thread_groups->count < MAX_PLACES)
        thread_groups->items[thread_groups->count++] =
            (struct group){site, warp, path, count_lanes(path->lanes)};
}

static void add_group(struct finding_builder *builder, const struct group *group, const char *role,
                      const char *label) {
    builder_add_lane(builder, role, label, group->site, group->warp,
                     first_lane(group->first->lanes));
}

// Barriers with a thread count, or without .aligned, may be reached from different places.
static bool must_match(const struct path *path, unsigned barrier) {
    return path->state == PATH_AT_BARRIER && path->barrier == barrier &&
           ptx_has(path->op->insn, MOD(ALIGNED)) &&
           !op_source(path->op, path->frame->rows, 1, first_lane(path->lanes));
}

static void on_barrier_complete(struct block *block, unsigned barrier) {
    struct thread_groups thread_groups;
    thread_groups.count = 0;
    for (const struct warp *warp = block->warps; warp < block->warps + block->launch->warp_count;
         warp++)
        for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
            if (must_match(path, barrier))
                count_path(&thread_groups, warp, path);
    struct finding_builder builder;
    if (thread_groups.count < 2 ||
        !builder_begin(&builder,
                       (struct occurrence){FINDING_BARRIER_DIVERGENCE, thread_groups.items[0].site,
                                           thread_groups.items[1].site, .count = 1, block}))
        return;
    builder.message.finding.message =
        builder_printf(&builder, "threads of a block meet at different barriers: %u of them here",
                       thread_groups.items[0].threads);
    builder.message.finding.advice = "every thread that has not exited must reach the same "
                                     "__syncthreads(); move it out of the branch";
    EACH(group, &thread_groups)
        add_group(&builder, group, "barrier",
                  builder_printf(&builder, "%u of them here", group->threads));
    builder_add_current_launch(&builder, block->launch);
    builder_send(&builder);
}

static void check_whole_warp(const struct exchange *exchange) {
    const struct path *path = exchange->paths;
    struct warp *warp = exchange->warp;
    if (path->lanes == ALL_LANES)
        return;
    const struct site *site = warp_site(warp, path->frame, path->op);
    struct finding_builder builder;
    if (!builder_begin(&builder,
                       (struct occurrence){FINDING_WARP_MASK, site, .count = 1, warp->block}))
        return;
    builder.message.finding.message = builder_printf(
        &builder,
        "a matrix operation needs all 32 lanes of the warp, but only %u run it together (0x%08x)",
        count_lanes(path->lanes), path->lanes);
    builder.message.finding.advice =
        "launch whole warps, and branch around it only on conditions that "
        "are the same for the whole warp";
    builder_add_lane(&builder, "call", "called", site, warp, first_lane(path->lanes));
    builder_add_current_launch(&builder, warp->launch);
    builder_send(&builder);
}

static void on_exchange(const struct exchange *exchange) {
    if (ptx_ops[exchange->paths->op->insn->opcode].unit == UNIT_MATRIX) {
        check_whole_warp(exchange);
        return;
    }
    for (const struct path *path = exchange->paths; path < exchange->paths + exchange->path_count;
         path++) {
        uint32_t omitted = 0;
        EACH_LANE(lane)
            omitted |= ~exchange->members[lane] & lane_bit(lane);
        if (!(omitted &= path->lanes))
            continue;
        struct warp *warp = exchange->warp;
        const struct site *site = warp_site(warp, path->frame, path->op);
        struct finding_builder builder;
        if (!builder_begin(&builder,
                           (struct occurrence){FINDING_WARP_MASK, site,
                                               .count = count_lanes(omitted), warp->block}))
            continue;
        unsigned lane = first_lane(omitted);
        builder.message.finding.message = builder_printf(
            &builder, "lane %u takes part in a warp operation whose mask, 0x%08x, leaves it out",
            lane, exchange->members[lane]);
        builder_add_lane(&builder, "call", "called", site, warp, lane);
        builder_add_current_launch(&builder, warp->launch);
        builder_send(&builder);
    }
}

static const char *describe_mbarrier(struct finding_builder *builder, const struct warp *warp) {
    struct mbarrier state;
    if (!mbarrier_read(warp, warp->awaited, &state))
        return "for an mbarrier";
    struct place place = place_in_shared(warp, warp->awaited);
    const char *arrivals = builder_printf(builder, "%s of its %s arrival%s", GROUPED(state.pending),
                                          GROUPED(state.expected), state.expected == 1 ? "" : "s");
    const char *lack =
        state.bytes < 0 && !state.pending
            ? builder_printf(builder, "has had %s bytes more than were expected",
                             GROUPED((uint64_t)-state.bytes))
        : state.bytes <= 0
            ? builder_printf(builder, "lacks %s", arrivals)
            : builder_printf(builder, "lacks %s%s%s expected bytes", state.pending ? arrivals : "",
                             state.pending ? " and " : "", GROUPED((uint64_t)state.bytes));
    return builder_printf(
        builder, "for phase %s of the mbarrier %s, which %s", GROUPED(state.phase),
        place.object && place.object->size == sizeof(uint64_t)
            ? builder_printf(builder, "in %s", builder_object(builder, place.object))
            : builder_position(builder, place.object, (int64_t)(warp->awaited - place.base), 1),
        lack);
}

// NULL unless the lanes sleep.
static const char *describe_sleep(struct finding_builder *builder, const struct group *group) {
    const struct ptx_insn *insn = group->site->op->insn;
    if (group->site != group->warp->poll_site)
        return NULL;
    if (insn->opcode == OP_CLUSTER_WAIT)
        return builder_printf(builder, "at the cluster's barrier, which lacks %s arrivals",
                              GROUPED(cluster_absentees(group->warp->block)));
    if (ptx_ops[insn->opcode].unit == UNIT_MATRIX)
        return insn->opcode == OP_WGMMA_WAIT
                   ? "for a group of wgmma that another warp of their warpgroup has not committed"
                   : "at a wgmma for the rest of their warpgroup";
    return group->warp->awaited ? describe_mbarrier(builder, group->warp) : NULL;
}

static const char *describe_wait(struct finding_builder *builder, const struct group *group) {
    const struct path *path = group->first;
    const char *who = builder_printf(
        builder, group->threads == 1 ? "%u thread waits" : "%u threads wait", group->threads);
    const char *sleep = describe_sleep(builder, group);
    if (sleep)
        return builder_printf(builder, "%s %s", who, sleep);
    if (path->state == PATH_AT_WARP_SYNC) {
        uint32_t mask = (uint32_t)op_source(path->op, path->frame->rows,
                                            path->op->source_count - 1U, first_lane(path->lanes));
        return builder_printf(builder, "%s at this warp operation for lanes 0x%08x", who,
                              mask & group->warp->live & ~path->lanes);
    }
    return builder_printf(builder, "%s %s", who,
                          path->state <= PATH_ASLEEP ? "in this loop for a change that never comes"
                                                     : "at this barrier");
}

static const struct group *polling_group(const struct thread_groups *thread_groups) {
    EACH(group, thread_groups)
        if (group->site == group->warp->poll_site)
            return group;
    return NULL;
}

static struct thread_groups thread_groups_of(const struct block *block) {
    struct thread_groups thread_groups = {0};
    for (const struct warp *warp = block->warps; warp < block->warps + block->launch->warp_count;
         warp++)
        for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
            count_path(&thread_groups, warp, path);
    return thread_groups;
}

void sync_add_whereabouts(struct finding_builder *builder, const struct block *block) {
    struct thread_groups thread_groups = thread_groups_of(block);
    EACH(group, &thread_groups)
        add_group(builder, group, "thread",
                  builder_printf(builder, "%u thread%s of a block %s", group->threads,
                                 group->threads == 1 ? "" : "s",
                                 group->first->state > PATH_YIELDED ? "waited here" : "ran here"));
    builder_add_current_launch(builder, block->launch);
}

static const char *mbarrier_advice(const struct warp *warp) {
    struct mbarrier state;
    if (!mbarrier_read(warp, warp->awaited, &state))
        return NULL;
    if (!state.pending && state.bytes)
        return "expect_tx must name exactly the bytes that this phase's copies bring";
    return state.pending < state.expected
               ? "mbarrier.init must count exactly the arrivals that each phase gets"
               : "nothing has arrived in this phase; check that the wait has the right parity, and "
                 "that the threads which should arrive are not waiting themselves";
}

// Those who wait at an mbarrier come first, since the rest commonly wait for them.
static void on_deadlock(struct block *block) {
    struct thread_groups thread_groups = thread_groups_of(block);
    assert(thread_groups.count);
    EACH(group, &thread_groups) {
        if (group->site == group->warp->poll_site && group->warp->awaited) {
            struct group first = *thread_groups.items;
            *thread_groups.items = *group;
            *group = first;
            break;
        }
    }
    const struct group *poller = polling_group(&thread_groups);
    const struct object *polled =
        poller && poller->warp->has_polled ? memory_find(poller->warp->polled[0]) : NULL;
    const struct site *last = thread_groups.items[thread_groups.count - 1].site;
    struct finding_builder builder;
    if (!builder_begin(&builder, (struct occurrence){FINDING_DEADLOCK, thread_groups.items[0].site,
                                                     last, .count = 1, block}))
        return;
    builder.message.finding.message = builder_printf(&builder, "no thread can make progress: %s",
                                                     describe_wait(&builder, thread_groups.items));
    EACH(group, &thread_groups)
        add_group(&builder, group, "wait", describe_wait(&builder, group));
    builder_add_current_launch(&builder, block->launch);
    if (!polled && thread_groups.items->warp->awaited)
        builder.message.finding.advice = mbarrier_advice(thread_groups.items->warp);
    else if (polled && block->launch->block_count > block->launch->resident_limit)
        builder.message.finding.advice = "the grid has more blocks than a GPU holds at once, so "
                                         "blocks must not wait for later ones";
    else if (polled && object_is_host_visible(polled))
        builder.message.finding.advice =
            "the host waits for the kernel, or for work behind it, before changing this memory, "
            "and none of its other threads did so in time";
    else if (polled && timeline_has_other_streams())
        builder.message.finding.advice = "work that would change this memory must be in a stream "
                                         "that does not wait for this one, before the host waits";
    builder_add_history(&builder, polled);
    builder_send(&builder);
}

const struct observer sync_observer = {
    .on_exchange = on_exchange,
    .on_barrier_complete = on_barrier_complete,
    .on_deadlock = on_deadlock,
};

const struct observer deadlock_observer = {.on_deadlock = on_deadlock};
