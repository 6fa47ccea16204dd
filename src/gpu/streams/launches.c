#include "gpu/streams/launches.h"

#include "gpu/coverage.h"
#include "gpu/engine.h"
#include "gpu/handover/handover.h"
#include "gpu/machine/layout.h"
#include "gpu/streams/order.h"

enum { PATIENCE_SECONDS = 2, KNOWN_FOOTPRINTS = 256, KNOWN_SHAPES = 1 << 13 };

static struct known_footprint {
    uint64_t key, time;
    struct trace_set *footprint;
} known_footprints[KNOWN_FOOTPRINTS];

// Of machine code: for each object among the arguments, a bit for each kind of use that reached all
// its probes. Where it reached only some, the data may have chosen them.
static struct known_shape {
    uint64_t shape;
    uint8_t kinds[PATCH_OBJECTS];
} known_shapes[KNOWN_SHAPES];

static void recall_shape(struct activity *activity, const struct live_object *objects,
                         size_t count) {
    const struct known_shape *known = &known_shapes[activity->shape % KNOWN_SHAPES];
    if (known->shape != activity->shape)
        return;
    activity->footprint = trace_set_create();
    for (size_t i = 0; i < count; i++)
        EACH_BIT(kind, known->kinds[i])
            trace_set_add_probes(activity->footprint, kind,
                                 (struct range){objects[i].base, objects[i].base + objects[i].size},
                                 NULL);
}

static void begin_machine_code(struct activity *activity, const struct launch_request *request,
                               bool is_patched) {
    struct live_object objects[PATCH_OBJECTS];
    uint64_t time = activity->summary.region_time;
    size_t count = launch_objects(activity->kernel, request, time, objects, PATCH_OBJECTS);
    activity->shape = launch_shape(activity->kernel, request, time);
    recall_shape(activity, objects, count);
    activity->wants_probes = is_patched && (!activity->footprint || order_has_several_streams());
    for (size_t i = 0; activity->wants_probes && i < count; i++)
        activity_find_rivals(activity,
                             (struct range){objects[i].base, objects[i].base + objects[i].size},
                             TRACE_WRITE);
    if (!activity->wants_probes && activity->footprint)
        activity_find_all_rivals(activity);
}

static bool may_wait_unseen(const struct gpu_kernel *kernel, const struct kept_launch *kept) {
    return kept ? kept->survey->polls : kernel->is_slow || kernel->is_collective;
}

struct activity *launch_activity_begin(struct gpu_kernel *kernel,
                                       const struct launch_request *request,
                                       struct launch_origin origin, struct kept_launch *kept,
                                       struct deep_choice choice, bool is_admitted) {
    // Where atomics place its accesses, the CPU engine's order of threads is not the GPU's.
    if (may_wait_unseen(kernel, kept) ||
        (!choice.depth && deep_wish_for(kernel, is_admitted) == DEEP_NEVER) ||
        (kept ? kept->survey->is_steered_by_atomics
              : !choice.depth && !order_has_several_streams())) {
        order_submit(request->stream, NULL, NULL);
        if (choice.depth)
            order_note_uncompared();
        return NULL;
    }
    struct activity *activity = activity_begin(request->stream, "launch", origin.stack);
    if (!activity)
        return NULL;
    activity->kernel = kernel;
    activity->summary = summarise_request(request, origin);
    activity->summary.kernel = kernel->on_cpu;
    activity->work.region_time = origin.region_time;
    if (kept) {
        activity->launch = kept_launch_hold(kept);
        activity_find_all_rivals(activity);
    } else {
        begin_machine_code(activity, request, choice.depth);
    }
    return activity;
}

void launch_activity_take_probes(struct activity *activity, const struct live_object *objects,
                                 size_t count, struct patch_report *report) {
    struct known_shape known = {activity->shape};
    trace_set_release(activity->footprint);
    activity->footprint = trace_set_create();
    for (size_t i = 0; i < count; i++) {
        struct range range = {objects[i].base, objects[i].base + objects[i].size};
        for (unsigned kind = TRACE_READ; kind <= TRACE_WRITE; kind++) {
            const uint8_t *is_hit = report->is_hit[i][kind - 1];
            if (!memchr(is_hit, true, PROBES))
                continue;
            trace_set_add_probes(activity->footprint, kind, range, is_hit);
            bool is_whole = true;
            for (uint32_t probe = 0; is_whole && probe < PROBES; probe++)
                is_whole = is_hit[probe] || !probe_address(range.start, objects[i].size, probe);
            known.kinds[i] |= (uint8_t)(is_whole << kind);
        }
    }
    struct known_shape *place = &known_shapes[known.shape % KNOWN_SHAPES];
    for (size_t i = 0; place->shape == known.shape && i < count; i++)
        known.kinds[i] &= place->kinds[i];
    *place = known;
}

// One that loaded data steers may not be able to run again later.
bool launch_activity_wants_footprint(const struct activity *activity) {
    return activity && (activity->launch->survey->steers || activity->rivals.count);
}

static struct known_footprint *place_of(const struct kept_launch *launch, uint64_t *key) {
    *key = hash_word(launch->shape, launch->fingerprint);
    return &known_footprints[*key % KNOWN_FOOTPRINTS];
}

static bool recall_footprint(struct activity *activity) {
    uint64_t key = 0;
    const struct known_footprint *known = place_of(activity->launch, &key);
    if (known->key != key ||
        !kept_launch_is_steady(activity->launch, MIN(known->time, activity->launch->time)))
        return false;
    known->footprint->users++;
    return (activity->footprint = known->footprint);
}

static void trace(struct activity *activity, bool is_about_to_run) {
    struct kept_launch *launch = activity->launch;
    struct gpu_context *context = launch->kernel->context;
    activity->was_traced = true;
    if (recall_footprint(activity) || !context_enter(context))
        return;
    CUstreamCaptureMode mode = capture_relax();
    bool can_run = is_about_to_run || !launch->survey->steers ||
                   (kept_launch_is_steady(launch, launch->time) &&
                    ticket_await(launch->ticket, context->stream, PATIENCE_SECONDS));
    struct deep_choice choice =
        can_run ? deep_choose_again(launch->kernel, launch->shape + 1) : (struct deep_choice){0};
    if (choice.depth) {
        hand_over_to_observe(
            (struct handover_request){launch, choice, .footprint = &activity->footprint});
        uint64_t key = 0;
        struct known_footprint *known = place_of(launch, &key);
        trace_set_release(known->footprint);
        *known = (struct known_footprint){key, launch->time, activity->footprint};
        known->footprint->users++;
    } else {
        coverage_note(launch->kernel, "some of its launches could not be compared with another "
                                      "stream's work on the same buffer");
    }
    capture_restore(mode);
    context_leave();
}

void activity_trace_rivals(struct activity *activity) {
    EACH(rival, &activity->rivals)
        if (!(*rival)->footprint && !(*rival)->was_traced)
            trace(*rival, false);
}

void launch_activity_trace(struct activity *activity) {
    if (!activity || !activity->rivals.count)
        return;
    struct kept_launch *launch = activity->launch;
    bool is_due =
        launch && !activity->footprint && is_launchable(launch->kernel, &launch->request) &&
        (!launch->survey->steers ||
         markers_await_stream(launch->kernel->context, launch->request.stream, PATIENCE_SECONDS));
    engine_lock();
    if (is_due)
        trace(activity, true);
    if (activity->footprint || !launch)
        activity_trace_rivals(activity);
    engine_unlock();
}

void launch_note_signals(const struct gpu_kernel *kernel, const struct kept_launch *kept,
                         const struct launch_request *request) {
    if (may_wait_unseen(kernel, kept))
        order_note_unseen_wait(request->stream);
    else if ((kept && kept->survey->signals) || request->signal || request->trigger_event)
        order_note_unseen_signal();
}
