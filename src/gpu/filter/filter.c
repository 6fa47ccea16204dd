#include "gpu/filter/filter.h"

#include "base/monotonic.h"
#include "gpu/coverage.h"
#include "gpu/driver.h"
#include "gpu/engine.h"
#include "gpu/filter/scratch.h"
#include "gpu/filter/verdicts.h"
#include "gpu/handover/handover.h"
#include "gpu/memory/own_memory.h"
#include "gpu/memory/writes.h"
#include "gpu/streams/order.h"

enum { MOST_OPEN = 256, PATIENCE_SECONDS = 5 };

struct open_launch {
    struct kept_launch *launch; // NULL if this place is free
    struct deep_choice choice;
    struct scratch_use *scratch; // NULL if it needs none
    bool is_made;
    bool is_stale; // what it read may have changed since
    uint64_t suspects;
    volatile uint32_t *flag;
};

// A ring.
struct open_launches {
    struct open_launch places[MOST_OPEN];
    size_t first, end;
};

static atomic_size_t made_count, fresh_count; // of the open ones; the latter are not stale

static struct open_launch *place_at(struct open_launches *ring, size_t number) {
    return &ring->places[number % MOST_OPEN];
}

static struct open_launches *ring_of(struct gpu_context *context) {
    if (context->open_launches)
        return context->open_launches;
    uint64_t flags = 0, lists = own_device_memory(context, MOST_OPEN * sizeof(struct suspects));
    uint32_t *host_flags =
        lists ? own_host_memory(context, MOST_OPEN * sizeof *host_flags, &flags) : NULL;
    if (!host_flags)
        return NULL;
    struct open_launches *ring = NEW(struct open_launches);
    struct suspects *empty = NEW_ARRAY(struct suspects, MOST_OPEN);
    for (size_t i = 0; i < MOST_OPEN; i++) {
        empty[i].flag = flags + i * sizeof *host_flags;
        ring->places[i] =
            (struct open_launch){.suspects = lists + i * sizeof *empty, &host_flags[i]};
    }
    context_copy(context, lists, (uint64_t)empty, MOST_OPEN * sizeof *empty);
    free(empty);
    return context->open_launches = ring;
}

static int compare_blocks(const void *a, const void *b) {
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

// Empties the device's list. Leaves the blocks' own numbers at the start, and returns how many.
static size_t take_suspects(const struct open_launch *open, struct suspects *list) {
    const struct gpu_context *context = open->launch->kernel->context;
    size_t count = 0;
    if (!context_copy(context, (uint64_t)list, open->suspects, sizeof *list))
        return 0;
    context_copy(context, open->suspects, (uint64_t) & (struct suspects){list->flag}, sizeof *list);
    for (size_t i = 0; i < SUSPECT_SLOTS; i++)
        if (list->blocks[i] && list->blocks[i] <= blocks_in(&open->launch->request))
            list->blocks[count++] = list->blocks[i] - 1;
    qsort(list->blocks, count, sizeof *list->blocks, compare_blocks);
    return count;
}

// Returns whether the CPU engine has cleared them all.
static bool judge_suspects(const struct open_launch *open) {
    struct kept_launch *launch = open->launch;
    struct suspects list;
    size_t count = take_suspects(open, &list);
    if (!count || open->is_stale)
        return false;
    struct handover_request request = {
        launch,
        open->choice.depth ? open->choice : deep_choose_again(launch->kernel, launch->shape),
        .suspects = list.blocks,
        count,
        !list.involve_more,
        open->scratch ? open->scratch->copies : NULL,
        open->scratch ? open->scratch->copy_count : 0};
    struct handover_outcome outcome =
        request.choice.depth ? hand_over_now(request) : (struct handover_outcome){0};
    return outcome.is_whole && !outcome.has_findings;
}

static void make_stale(struct open_launch *open) {
    fresh_count -= open->is_made && !open->is_stale;
    open->is_stale = true;
}

static void vacate(struct open_launch *open) {
    struct gpu_context *context = open->launch->kernel->context;
    struct open_launches *ring = context->open_launches;
    if (open->scratch)
        scratch_return(context);
    free(open->scratch);
    kept_launch_release(open->launch);
    *open = (struct open_launch){.suspects = open->suspects, open->flag};
    while (ring->first < ring->end && !place_at(ring, ring->first)->launch)
        ring->first++;
}

static void close_launch(struct open_launch *open) {
    struct gpu_kernel *kernel = open->launch->kernel;
    bool is_clear = !*open->flag;
    made_count--;
    fresh_count -= !open->is_stale;
    open->is_made = false;
    kernel->is_suspect = !is_clear;
    if (is_clear) {
        coverage_count_cleared(kernel);
    } else if (context_enter(kernel->context)) {
        CUstreamCaptureMode mode = capture_relax();
        *open->flag = 0;
        is_clear = judge_suspects(open);
        capture_restore(mode);
        context_leave();
    }
    if (is_clear && open->scratch && open->scratch->cell_bytes)
        verdict_keep(open->launch);
    vacate(open);
}

static bool has_ended(const struct open_launch *open) {
    return open->is_made && ticket_is_passed(open->launch->ticket);
}

// The program may have destroyed the launch's stream.
static bool await(const struct open_launch *open) {
    const struct gpu_context *context = open->launch->kernel->context;
    if (!open->is_made || has_ended(open) || !open->choice.depth || order_may_be_held_up() ||
        !context_enter(context))
        return has_ended(open);
    double start = monotonic_seconds();
    ticket_await(open->launch->ticket, context->stream, PATIENCE_SECONDS);
    budget_spend(open->choice.grant, monotonic_seconds() - start);
    context_leave();
    return has_ended(open);
}

static struct open_launch *take_place(struct kept_launch *launch, struct deep_choice choice) {
    struct open_launches *ring = ring_of(launch->kernel->context);
    if (!ring)
        return NULL;
    for (struct open_launch *oldest; ring->first < ring->end;) {
        oldest = place_at(ring, ring->first);
        if (!(ring->end - ring->first == MOST_OPEN && choice.depth ? await(oldest)
                                                                   : has_ended(oldest)))
            break;
        close_launch(oldest);
    }
    if (ring->end - ring->first == MOST_OPEN)
        return NULL;
    struct open_launch *open = place_at(ring, ring->end++);
    open->launch = kept_launch_hold(launch);
    open->choice = choice;
    return open;
}

static bool give_scratch(struct open_launch *open, struct scratch_use *use) {
    struct gpu_kernel *kernel = open->launch->kernel;
    double start = monotonic_seconds();
    if (!scratch_take(use, open->launch)) {
        if (!kernel->context->scratch.is_taken)
            notice(MESSAGE_NOTE,
                   "the filter needed more of the device's memory than it may take, so some large "
                   "launches were checked only as far as the CPU engine got");
        return false;
    }
    open->scratch = memcpy(xmalloc(sizeof *use), use, sizeof *use);
    budget_spend(open->choice.grant, monotonic_seconds() - start);
    return true;
}

// The pattern does not show a word of which only part is written.
static bool may_read_part_of_word(const struct kept_launch *launch) {
    EACH(object, &launch->objects) {
        const struct gpu_allocation *allocation = object->sources & sources_read(launch->survey)
                                                      ? allocation_at(object->range.start)
                                                      : NULL;
        if (allocation && allocation_has_unwritten(allocation))
            EACH(range, &allocation->unwritten)
                if (range->start % sizeof(uint32_t) ||
                    (range->end % sizeof(uint32_t) && range->end < object->range.end))
                    return true;
    }
    return false;
}

// A launch that the budget has not granted is filtered if that costs nothing.
struct open_launch *filter_begin(struct kept_launch *launch, struct deep_choice choice,
                                 struct launch_extra *extra) {
    struct gpu_kernel *kernel = launch->kernel;
    struct scratch_use use;
    engine_lock();
    bool keeps_cells = !verdict_serves(launch),
         is_possible = (choice.depth || !keeps_cells) && !may_read_part_of_word(launch) &&
                       scratch_plan(&use, launch, keeps_cells),
         needs_scratch = is_possible && use.bytes && choice.depth;
    engine_unlock();
    double start = monotonic_seconds();
    if (!is_possible ||
        (needs_scratch &&
         !(is_launchable(kernel, &launch->request) &&
           markers_await_stream(kernel->context, launch->request.stream, PATIENCE_SECONDS))))
        return NULL;
    engine_lock();
    if (needs_scratch)
        budget_note_wait(choice.grant, monotonic_seconds() - start);
    struct open_launch *open = take_place(launch, choice);
    if (open && needs_scratch && !give_scratch(open, &use)) {
        vacate(open);
        open = NULL;
    }
    if (open) {
        open->is_stale = use.bytes && !needs_scratch;
        extra->suspects = open->suspects;
        extra->cells = keeps_cells ? use.address : 0;
    }
    engine_unlock();
    return open;
}

void filter_cancel(struct open_launch *open) {
    engine_lock();
    vacate(open);
    engine_unlock();
}

// One that has the scratch memory is waited for, which is how its cost is known.
void filter_end(struct open_launch *open) {
    double start = monotonic_seconds();
    bool has_ended = open->scratch && ticket_await(open->launch->ticket,
                                                   open->launch->request.stream, PATIENCE_SECONDS);
    engine_lock();
    open->is_made = true;
    made_count++;
    fresh_count += !open->is_stale;
    if (open->scratch)
        budget_spend(open->choice.grant, monotonic_seconds() - start);
    if (has_ended)
        close_launch(open);
    engine_unlock();
}

static void visit_open(void (*visit)(struct open_launch *open, struct range range),
                       struct range range) {
    engine_lock();
    struct gpu_context *context = NULL;
    for (size_t i = 0; (context = context_at(i)); i++) {
        struct open_launches *ring = context->open_launches;
        for (size_t number = ring ? ring->first : 0; ring && number < ring->end; number++)
            if (place_at(ring, number)->is_made)
                visit(place_at(ring, number), range);
    }
    engine_unlock();
}

static void close_if_ended(struct open_launch *open, struct range unused) {
    (void)unused;
    if (has_ended(open))
        close_launch(open);
}

void filter_close_ended(void) {
    if (made_count)
        visit_open(close_if_ended, (struct range){0});
}

static void close_if_reader(struct open_launch *open, struct range range) {
    const struct kept_launch *launch = open->launch;
    if (open->is_stale || !kept_launch_reaches(launch, sources_read(launch->survey), range))
        return;
    await(open) ? close_launch(open) : make_stale(open);
}

void filter_before_write(struct range range) {
    if (fresh_count)
        visit_open(close_if_reader, range);
}

static void close_if_user(struct open_launch *open, struct range range) {
    if (!open->is_stale &&
        kept_launch_reaches(open->launch, sources_written(open->launch->survey), range))
        await(open) ? close_launch(open) : make_stale(open);
    else
        close_if_reader(open, range);
}

void filter_before_free(struct range range) {
    if (fresh_count)
        visit_open(close_if_user, range);
}
