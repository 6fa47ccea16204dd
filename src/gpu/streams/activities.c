#include "gpu/streams/activities.h"

#include "check/race/race_report.h"
#include "gpu/engine.h"
#include "gpu/memory/writes.h"
#include "gpu/streams/order.h"

enum { MOST_PENDING = 1024, LATEST_REPEATS = 8, FLAG_BYTES = 16 };

// A stream's pending work, oldest first, from `first` on.
struct queue {
    VEC(struct activity *) list;
    size_t first;
    uint32_t stream;
    struct work forgotten; // the latest that there was no room for
};

static VEC(struct queue) queues; // none is empty

static void release(struct activity *activity) {
    if (--activity->users)
        return;
    kept_launch_release(activity->launch);
    trace_set_release(activity->footprint);
    free(activity);
}

static void drop_queue(size_t index) {
    struct queue *queue = &queues.items[index];
    while (queue->list.count > queue->first)
        release(vec_pop(&queue->list));
    vec_deinit(&queue->list);
    *queue = vec_pop(&queues);
}

void activities_forget(void) {
    while (queues.count)
        drop_queue(0);
}

void activities_forget_latest(const struct host_stack *stack) {
    for (size_t i = queues.count; i--;) {
        struct queue *queue = &queues.items[i];
        while (queue->list.count > queue->first &&
               (*vec_last(&queue->list))->work.host_stack == stack) {
            release(vec_pop(&queue->list));
            order_note_uncompared();
        }
        if (queue->list.count == queue->first)
            drop_queue(i);
    }
}

bool activities_are_pending(void) {
    EACH(queue, &queues)
        if (work_is_pending(&(*vec_last(&queue->list))->work))
            return true;
    return false;
}

static bool is_concurrent(const struct work *work) {
    return !work_precedes_current(work) && work_is_pending(work);
}

struct activity *activity_begin(CUstream stream, const char *function,
                                const struct host_stack *stack) {
    struct work work = order_submit(stream, function, stack);
    if (!is_checking(CHECK_BIT(RACE)) || !order_of_current_is_known()) {
        order_note_uncompared();
        return NULL;
    }
    for (size_t i = queues.count; i--;) {
        struct queue *queue = &queues.items[i];
        if (queue->forgotten.serial && is_concurrent(&queue->forgotten)) {
            notice(MESSAGE_NOTE,
                   "a stream had over %s launches and copies that nothing waited for, and "
                   "other streams were not checked for races with the oldest",
                   GROUPED(MOST_PENDING));
            queue->forgotten = (struct work){0};
        }
        if (!work_is_pending(&(*vec_last(&queue->list))->work))
            drop_queue(i);
    }
    struct activity *activity = NEW(struct activity);
    *activity = (struct activity){1, work, writes_clock};
    return activity;
}

static bool may_conflict(const struct activity *activity, struct range range,
                         enum trace_kind kind) {
    if (activity->footprint) {
        EACH(trace, &activity->footprint->traces)
            if ((trace->kind | kind) == TRACE_WRITE && ranges_overlap(trace->extent, range))
                return true;
        return false;
    }
    const struct survey *survey = activity->launch->survey;
    source_set sources = survey->writes | (kind == TRACE_READ ? 0 : survey->reads) |
                         (kind == TRACE_ATOMIC ? 0 : survey->updates);
    return kept_launch_reaches(activity->launch, sources, range);
}

static void add_rival(struct activity *activity, struct activity *rival) {
    EACH(known, &activity->rivals)
        if (*known == rival)
            return;
    rival->users++;
    vec_push(&activity->rivals, rival);
}

static void find_rivals(struct activity *activity, struct range range, enum trace_kind kind,
                        bool (*is_unordered)(const struct work *work)) {
    EACH(queue, &queues)
        for (size_t i = queue->list.count;
             i-- > queue->first && is_unordered(&queue->list.items[i]->work);)
            if (may_conflict(queue->list.items[i], range, kind))
                add_rival(activity, queue->list.items[i]);
}

void activity_find_rivals(struct activity *activity, struct range range, enum trace_kind kind) {
    find_rivals(activity, range, kind, is_concurrent);
}

static unsigned kind_through(const struct survey *survey, source_set sources) {
    return (sources & survey->reads ? TRACE_READ : 0) |
           (sources & survey->updates ? TRACE_ATOMIC : 0) |
           (sources & survey->writes ? TRACE_WRITE : 0);
}

void activity_find_all_rivals(struct activity *activity) {
    const struct kept_launch *launch = activity->launch;
    if (activity->footprint) {
        EACH(trace, &activity->footprint->traces)
            activity_find_rivals(activity, trace->extent, trace->kind);
        return;
    }
    EACH(object, &launch->objects)
        if (kind_through(launch->survey, object->sources))
            activity_find_rivals(activity, object->range,
                                 kind_through(launch->survey, object->sources));
    if (kind_through(launch->survey, launch->unknown))
        activity_find_rivals(activity, (struct range){0, UINT64_MAX},
                             kind_through(launch->survey, launch->unknown));
}

static struct race_side side_of(const struct activity *activity, const struct trace *trace,
                                struct past_launch *launch) {
    static const char *const ROLES[] = {
        [TRACE_READ] = "read", [TRACE_ATOMIC] = "atomic", [TRACE_WRITE] = "write"};
    *launch = (struct past_launch){activity->work, activity->summary};
    return (struct race_side){activity->role ?: ROLES[trace->kind],
                              trace->kind != TRACE_READ,
                              activity->kernel ? launch : NULL,
                              trace->site,
                              .work = activity->work,
                              .kernel =
                                  activity->kernel && !trace->site ? activity->kernel->name : NULL};
}

// As the CPU engine would, from what it sees of values and of kernels that are still running.
static bool is_forgiven(const struct activity *a, const struct trace *x, const struct activity *b,
                        const struct trace *y) {
    bool is_repeat = a->launch && b->launch && a->launch->fingerprint == b->launch->fingerprint &&
                     x->site == y->site;
    bool writes_same = x->kind == TRACE_WRITE && y->kind == TRACE_WRITE &&
                       (is_repeat || (x->is_constant && y->is_constant && x->value == y->value));
    bool is_handshake =
        (x->kind == TRACE_ATOMIC && !b->kernel && y->extent.end - y->extent.start <= FLAG_BYTES) ||
        (y->kind == TRACE_ATOMIC && !a->kernel && x->extent.end - x->extent.start <= FLAG_BYTES);
    return !checks.is_strict && (writes_same || (is_handshake && !a->role && !b->role));
}

// Machine code does not show whether a load polls, nor what a store writes.
static bool is_doubtful(const struct activity *a, const struct trace *x, const struct activity *b,
                        const struct trace *y) {
    bool are_own_machine_code =
        a->kernel && b->kernel &&
        ((!a->launch && !a->kernel->library) || (!b->launch && !b->kernel->library));
    bool may_write_same = a->kernel && a->kernel == b->kernel && x->kind == TRACE_WRITE &&
                          y->kind == TRACE_WRITE && x->site && x->site == y->site &&
                          !(x->is_constant && y->is_constant);
    return !checks.is_strict && (are_own_machine_code || may_write_same);
}

static void judge_traces(const struct activity *earlier, struct trace *x,
                         const struct activity *later, struct trace *y, struct race_cause cause) {
    uint64_t address = (x->kind | y->kind) == TRACE_WRITE && !is_forgiven(earlier, x, later, y)
                           ? traces_meet(x, y)
                           : 0;
    const struct gpu_allocation *allocation = address ? allocation_at(address) : NULL;
    if (!allocation || allocation->born > earlier->time)
        return;
    struct past_launch launches[2];
    cause.is_doubtful = is_doubtful(earlier, x, later, y);
    report_race(side_of(earlier, x, &launches[0]), side_of(later, y, &launches[1]),
                &allocation->object, address - allocation->object.base, NULL, cause);
}

static void judge(struct activity *later, struct race_cause cause) {
    EACH(rival, &later->rivals) {
        // A free that waits for nothing may come before the allocation has had its turn.
        if (later->footprint && (*rival)->footprint && (later->work.serial || !(*rival)->role))
            EACH(x, &(*rival)->footprint->traces)
                EACH(y, &later->footprint->traces)
                    judge_traces(*rival, x, later, y, cause);
        release(*rival);
    }
    vec_deinit(&later->rivals);
}

static struct queue *queue_of(uint32_t stream) {
    EACH(queue, &queues)
        if (queue->stream == stream)
            return queue;
    vec_push(&queues, (struct queue){.stream = stream});
    return vec_last(&queues);
}

// Whatever would race with a launch races with its repeat in the same stream.
static void drop_repeated(struct queue *queue, const struct kept_launch *launch) {
    struct activity **list = queue->list.items;
    for (size_t i = queue->list.count;
         i-- > queue->first && queue->list.count - i <= LATEST_REPEATS;) {
        if (list[i]->launch && list[i]->launch->fingerprint == launch->fingerprint &&
            list[i]->work.region_time == launch->origin.region_time) {
            release(list[i]);
            memmove(list + i, list + i + 1, (--queue->list.count - i) * sizeof(void *));
            return;
        }
    }
}

static void keep(struct activity *activity) {
    struct queue *queue = queue_of(activity->work.stream);
    if (activity->launch && !activity->launch->survey->steers)
        drop_repeated(queue, activity->launch);
    while (queue->first < queue->list.count &&
           !work_is_pending(&queue->list.items[queue->first]->work))
        release(queue->list.items[queue->first++]);
    if (queue->list.count - queue->first == MOST_PENDING) {
        queue->forgotten = queue->list.items[queue->first]->work;
        release(queue->list.items[queue->first++]);
    }
    if (queue->first >= MOST_PENDING) {
        queue->list.count -= queue->first;
        memmove(queue->list.items, queue->list.items + queue->first,
                queue->list.count * sizeof(void *));
        queue->first = 0;
    }
    vec_push(&queue->list, activity);
}

void activity_end(struct activity *activity, bool was_submitted) {
    if (!activity)
        return;
    if (!was_submitted) {
        trace_set_release(activity->footprint);
        activity->footprint = NULL;
    }
    judge(activity, USUAL_CAUSE);
    if (was_submitted && (activity->footprint || activity->launch))
        keep(activity);
    else
        release(activity);
}

void activities_check_free(struct range range, const char *function,
                           const struct host_stack *stack) {
    struct activity free = {
        .work = {.function = function, stack}, .role = "free", .footprint = trace_set_create()};
    trace_set_add_stripes(free.footprint, TRACE_WRITE,
                          (struct stripes){range.start, range.end - range.start, 0, 1});
    find_rivals(&free, range, TRACE_WRITE, work_is_pending);
    activity_trace_rivals(&free);
    judge(&free, (struct race_cause){POOL_FREE_ADVICE});
    trace_set_release(free.footprint);
}
