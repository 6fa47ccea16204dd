#include "gpu/forward/plan.h"

#include "finding/filter.h"
#include "gpu/coverage.h"
#include "gpu/engine.h"
#include "gpu/filter/verdicts.h"
#include "gpu/graph/captured.h"
#include "gpu/handover/handover.h"
#include "gpu/streams/launches.h"

#define ENV_ALWAYS_FILTER "WARPCHECK_ALWAYS_FILTER" // for tests, whose launches are all small

// A kernel's first few small launches cost less on the CPU engine than compiling its filter would.
enum { SMALL_LAUNCH_THREADS = 1 << 16 };
static const double TRIAL_SECONDS = 0.1, SHORTEST_TRIAL = 0.002;

static void choose(struct plan *plan, const struct launch_request *request,
                   const struct graph_step *step) {
    struct gpu_kernel *kernel = plan->kernel;
    plan->origin.region_time = regions_time;
    if (step)
        plan->origin = captured_origin(step->source, kernel, request, plan->origin.stack);
    plan->is_admitted = step ? step->is_admitted : filter_admits(kernel->name);
    if (!plan->is_admitted)
        coverage_note(kernel, FILTER_NOTE);
    if (threads_in_block(request) > (uint64_t)kernel->max_threads ||
        (kernel->on_cpu && !arguments_init(&plan->arguments, kernel, request)))
        return;
    struct kept_launch *kept = plan->kept =
        kernel->on_cpu ? kept_launch_create(kernel, request, plan->origin) : NULL;
    plan->choice = deep_choose(kernel, request, plan->origin.region_time, kept ? kept->shape : 0,
                               plan->is_admitted);
    if (kept && plan->is_admitted && !plan->choice.depth && kernel->is_suspect)
        plan->choice = deep_choose_again(kernel, kept->shape);
    plan->activity =
        launch_activity_begin(kernel, request, plan->origin, kept, plan->choice, plan->is_admitted);
}

static struct handover_outcome hand_over(struct plan *plan, struct deep_choice choice,
                                         bool is_trial) {
    struct handover_outcome outcome = hand_over_ahead((struct handover_request){
        plan->kept, choice, is_trial,
        .footprint =
            launch_activity_wants_footprint(plan->activity) ? &plan->activity->footprint : NULL});
    plan->has_run = outcome.has_run;
    plan->will_hang = outcome.will_hang;
    return outcome;
}

// Returns whether the launch needs no more checking.
static bool try_hand_over(struct plan *plan) {
    struct gpu_kernel *kernel = plan->kernel;
    const struct launch_request *request = &plan->kept->request;
    // Only the CPU engine can compare a launch that starts early with the one ahead of it.
    static atomic_bool has_early_starts;
    if (request->may_start_early || kernel->on_cpu->releases_dependents)
        has_early_starts = true;
    bool is_small = blocks_in(request) * threads_in_block(request) <= SMALL_LAUNCH_THREADS;
    if (!plan->choice.depth || !(is_small || has_early_starts) || getenv(ENV_ALWAYS_FILTER))
        return false;
    engine_lock();
    bool has_had_trials = kernel->trial_seconds >= TRIAL_SECONDS;
    engine_unlock();
    if (has_had_trials)
        return false;
    struct deep_choice choice = plan->choice;
    choice.seconds = TRIAL_SECONDS;
    struct handover_outcome outcome = hand_over(plan, choice, true);
    engine_lock();
    kernel->trial_seconds += MAX(outcome.seconds, SHORTEST_TRIAL);
    if (outcome.is_whole && !outcome.has_findings)
        verdict_keep(plan->kept);
    bool has_failed = coverage_of(kernel)->cannot_be_handed_over;
    engine_unlock();
    return outcome.is_whole || outcome.will_hang || has_failed;
}

static void prepare_standin(struct plan *plan, const struct launch_request *request) {
    engine_lock();
    if (is_checking(CHECK_BIT(MEMORY)) &&
        (plan->is_admitted || plan->kernel->instance->needs_every_kernel))
        plan->standin = launch_prepare(plan->kernel, request, plan->origin, 0, &plan->arguments);
    engine_unlock();
}

static void cancel_filter(struct plan *plan) {
    if (plan->filtered)
        filter_cancel(plan->filtered);
    plan->filtered = NULL;
}

static void check_with_ptx(struct plan *plan, const struct launch_request *request) {
    engine_lock();
    bool may_filter =
        plan->is_admitted && plan->choice.depth <= DEPTH_CHECKED && deep_may_filter(plan->kernel);
    engine_unlock();
    if (!may_filter) {
        hand_over(plan, plan->choice, false);
    } else if (!try_hand_over(plan)) {
        plan->filtered = filter_begin(plan->kept, plan->choice, &plan->arguments.extra);
        if (!plan->filtered)
            hand_over(plan, plan->choice, false);
    }
    if (!plan->has_run)
        prepare_standin(plan, request);
    if (plan->filtered && !(plan->standin && plan->standin->options.filter)) {
        cancel_filter(plan);
        hand_over(plan, plan->choice, false);
        plan->arguments.extra.suspects = plan->arguments.extra.cells = 0;
        if (!plan->standin)
            prepare_standin(plan, request);
    }
}

void plan_make(struct plan *plan, const struct launch_request *request,
               const struct graph_step *step) {
    engine_lock();
    choose(plan, request, step);
    engine_unlock();
    if (plan->kept)
        check_with_ptx(plan, request);
    launch_activity_trace(plan->activity);
    if (!plan->kept)
        return;
    engine_lock();
    kept_launch_note_writes(plan->kept);
    engine_unlock();
}

void plan_end(struct plan *plan, const struct launch_request *request, bool was_launched) {
    if (plan->filtered && plan->kept->ticket.track)
        filter_end(plan->filtered);
    else
        cancel_filter(plan);
    engine_lock();
    activity_end(plan->activity, was_launched);
    if (was_launched)
        launch_note_signals(plan->kernel, plan->kept, request);
    kept_launch_release(plan->kept);
    engine_unlock();
}
