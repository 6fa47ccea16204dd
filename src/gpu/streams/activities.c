#include "gpu/streams/activities.h"

#include "check/race/race_report.h"
#include "gpu/engine.h"
#include "gpu/memory/writes.h"
#include "gpu/streams/order.h"

enum { MOST_PENDING = 1024, LATEST_REPEATS = 8, FLAG_BYTES = 16 };

// A ring, oldest first.
static struct activity *pending[MOST_PENDING];
static size_t first, end;
static struct work forgotten; // the latest that there was no room for

static struct activity **place_at(size_t number) {
    return &pending[number % MOST_PENDING];
}

static void release(struct activity *activity) {
    if (!activity || --activity->users)
        return;
    kept_launch_release(activity->launch);
    trace_set_release(activity->footprint);
    free(activity);
}

static void drop(size_t number) {
    release(*place_at(number));
}

void activities_forget(void) {
    for (; first < end; first++)
        drop(first);
    forgotten = (struct work){0};
}

struct activity *activity_begin(CUstream stream, const char *function,
                                const struct host_stack *stack) {
    struct work work = order_submit(stream, function, stack);
    if (!is_checking(CHECK_BIT(RACE)) || !order_of_current_is_known())
        return NULL;
    if (forgotten.serial && !work_precedes_current(&forgotten) && work_is_pending(&forgotten)) {
        notice(MESSAGE_NOTE,
               "the host did not wait for over %s launches and copies, and later work was "
               "not checked for races with the oldest",
               GROUPED(MOST_PENDING));
        forgotten = (struct work){0};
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

void activity_find_rivals(struct activity *activity, struct range range, enum trace_kind kind) {
    for (size_t number = first; order_has_several_streams() && number < end; number++) {
        struct activity *other = *place_at(number);
        if (!work_precedes_current(&other->work) && work_is_pending(&other->work) &&
            may_conflict(other, range, kind))
            add_rival(activity, other);
    }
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
        if (later->footprint && (*rival)->footprint)
            EACH(x, &(*rival)->footprint->traces)
                EACH(y, &later->footprint->traces)
                    judge_traces(*rival, x, later, y, cause);
        release(*rival);
    }
    vec_deinit(&later->rivals);
}

// Whatever would race with a launch races with its repeat in the same stream.
static void keep(struct activity *activity) {
    while (first < end && !work_is_pending(&(*place_at(first))->work))
        drop(first++);
    for (size_t number = end;
         activity->launch && number-- > first && end - number <= LATEST_REPEATS;) {
        const struct activity *other = *place_at(number);
        if (other->launch && other->work.stream == activity->work.stream &&
            other->launch->fingerprint == activity->launch->fingerprint &&
            !other->launch->survey->steers) {
            drop(number);
            for (end--; number < end; number++)
                *place_at(number) = *place_at(number + 1);
            break;
        }
    }
    if (end - first == MOST_PENDING) {
        forgotten = (*place_at(first))->work;
        drop(first++);
    }
    *place_at(end++) = activity;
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
    for (size_t number = first; number < end; number++) {
        struct activity *other = *place_at(number);
        if (!other->role && work_is_pending(&other->work) &&
            may_conflict(other, range, TRACE_WRITE))
            add_rival(&free, other);
    }
    activity_trace_rivals(&free);
    judge(&free, (struct race_cause){POOL_FREE_ADVICE});
    trace_set_release(free.footprint);
}
