#include "gpu/handover/handover.h"

#include "base/libraries.h"
#include "base/monotonic.h"
#include "debug/debug.h"
#include "finding/settings.h"
#include "gpu/code/headroom.h"
#include "gpu/coverage.h"
#include "gpu/handover/mirror.h"
#include "gpu/handover/observer.h"
#include "gpu/progress/markers.h"
#include "gpu/streams/order.h"
#include "gpu/streams/tracer.h"
#include "replay/capture.h"

// Work that is ahead in the stream may be waiting for something that this thread has yet to do.
enum { PATIENCE_SECONDS = 5, UNLIMITED_PATIENCE_SECONDS = 60 };
enum { RESIDENT_BLOCKS_EACH = 32 };

static void free_heap_block(struct object *object, void *context) {
    (void)context;
    if (object->kind == OBJECT_HEAP)
        memory_free(object, (struct provenance){0});
}

static void note_failure(struct gpu_kernel *kernel, enum depth depth, const char *problem) {
    coverage_note(kernel, "its hand-over failed: %s", problem);
    if (depth == DEPTH_DEBUGGED)
        notice(MESSAGE_NOTE,
               "a launch of " FUNCTION_NAME " could not be debugged to its end, because %s; it ran "
               "on the GPU instead, without any changes made in gdb",
               kernel->name, problem);
}

void hand_over_note_failure(struct gpu_kernel *kernel, const char *problem) {
    note_failure(kernel, debug_wants_launch(kernel->on_cpu) ? DEPTH_DEBUGGED : DEPTH_CHECKED,
                 problem);
}

struct launch hand_over_describe(const struct kept_launch *kept) {
    const struct gpu_kernel *kernel = kept->kernel;
    const struct launch_request *request = &kept->request;
    struct gpu_context *context = kernel->context;
    struct launch launch = {
        .kernel = kernel->on_cpu,
        .dynamic_shared_bytes = request->dynamic_shared_bytes,
        .arguments = xaligned(kernel->on_cpu->parameter_bytes + sizeof(uint64_t)),
        .is_cooperative = request->is_cooperative,
        .serial = ++checks.launch_count,
        .jobs = settings_get()->jobs,
        .multiprocessors = (unsigned)context->multiprocessors,
        .resident_limit = (uint64_t)context->multiprocessors * RESIDENT_BLOCKS_EACH,
        .host_stack = kept->origin.stack,
    };
    launch_pack_arguments(request, kernel->on_cpu, (uint8_t *)launch.arguments);
    launch_shape_clusters(request, kernel->on_cpu->function, launch.grid, launch.cluster);
    memcpy(launch.shape, request->shape, sizeof launch.shape);
    driver.cuCtxGetLimit(&launch.heap_limit, CU_LIMIT_MALLOC_HEAP_SIZE);
    launch.heap_limit = headroom_as_asked(context, CU_LIMIT_MALLOC_HEAP_SIZE, launch.heap_limit);
    driver.cuCtxGetLimit(&launch.stack_limit, CU_LIMIT_STACK_SIZE);
    launch.stack_limit = headroom_as_asked(context, CU_LIMIT_STACK_SIZE, launch.stack_limit);
    return launch;
}

void hand_over_tidy(struct launch *launch) {
    mirror_end();
    memory_visit_live(free_heap_block, NULL);
    free((void *)launch->arguments);
}

// The checkers see a timeline of their own. On it, a launch that may start early is checked against
// the one before, if that was handed over too and the program has done nothing in between that
// could order them.
static struct work submit(struct launch *launch, const struct launch_request *request) {
    static struct timeline *timeline;
    static uint64_t last_call;
    static CUstream last_stream;
    uint64_t call = engine.ordering_calls;
    CUstream stream = request->stream;
    timeline = timeline ?: timeline_create_legacy(0);
    launch->may_start_early =
        request->may_start_early && call == last_call + 1 && stream == last_stream;
    last_call = call;
    last_stream = stream;
    if (!launch->may_start_early) {
        timeline_host_waits_for_stream(timeline);
        mirror_forget_accesses();
    }
    return timeline_submit(timeline, "launch", launch->host_stack);
}

static struct handover_result run_on_mirror(struct launch *launch,
                                            struct handover_request request) {
    const struct gpu_kernel *kernel = request.launch->kernel;
    bool is_debugged = request.choice.depth == DEPTH_DEBUGGED;
    uint64_t region_time = regions_launch_time;
    if (request.footprint)
        launch_attach(launch, &tracer_observer);
    builder_excuse_library(is_nvidia_kernel_library(kernel->library ?: "") ? kernel->library
                                                                           : NULL);
    regions_launch_time = request.launch->origin.region_time;
    mirror_begin(kernel->context, is_debugged);
    mirror_prefer(request.copies, request.copy_count);
    is_debugged ? debug_run_launch(launch, launch_run) : launch_run(launch);
    if (request.footprint) {
        trace_set_release(*request.footprint);
        *request.footprint = tracer_take();
    }
    regions_launch_time = region_time;
    builder_mute_blocks(false);
    builder_excuse_library(NULL);
    return handover_observer_result();
}

void hand_over_to_observe(struct handover_request request) {
    double start = monotonic_seconds();
    struct launch launch = hand_over_describe(request.launch);
    handover_observer_attach(&launch, request.choice);
    builder_mute_blocks(true);
    run_on_mirror(&launch, request);
    hand_over_tidy(&launch);
    budget_spend(request.choice.grant, monotonic_seconds() - start);
}

static void put_suspects_first(struct launch *launch, struct handover_request request) {
    launch->first_blocks.items = request.suspects;
    launch->first_blocks.count = request.suspect_count;
    if (request.needs_only_suspects)
        launch->starts_at = blocks_in(&request.launch->request) - request.suspect_count;
}

struct handover_outcome hand_over_now(struct handover_request request) {
    double start = monotonic_seconds();
    struct gpu_kernel *kernel = request.launch->kernel;
    enum depth depth = request.choice.depth;
    uint64_t occurrences = checks.occurrences;
    struct launch launch = hand_over_describe(request.launch);
    struct work work = submit(&launch, &request.launch->request);
    put_suspects_first(&launch, request);
    handover_observer_attach(&launch, request.choice);
    struct capture *capture = capture_open(launch.kernel);
    capture_attach(capture, &launch, mirror_fetch_part);
    unsigned covered = checks_attach(&launch, &work) & DEEP_CHECKS;
    handover_observer_adapt_checkers(&launch);
    struct handover_result seen = run_on_mirror(&launch, request);

    bool has_run = depth == DEPTH_DEBUGGED && !seen.problem && launch.result == LAUNCH_OK;
    if (has_run && !mirror_write_back())
        notice(MESSAGE_REFUSAL, "the results of a debugged launch could not be copied to the GPU");
    // On the GPU, these will be fatal.
    if (launch.result == LAUNCH_ASSERTED || launch.result == LAUNCH_TRAPPED)
        capture_expect_error(capture, finding_kinds[FINDING_ASSERT].name);
    capture_add_caveat(capture, seen.problem);
    kernel->is_launch_saved = capture_close(capture);
    hand_over_tidy(&launch);

    uint64_t wanted = launch.block_count - launch.starts_at,
             finished = seen.problem ? 0 : seen.blocks_finished;
    if (finished == wanted || !request.is_trial)
        coverage_count_handover(kernel, finished, wanted, covered & ~checks_cut_short());
    if (finished < wanted && request.is_trial && request.footprint) {
        trace_set_release(*request.footprint);
        *request.footprint = NULL;
    }
    if (seen.problem)
        note_failure(kernel, depth, seen.problem);
    coverage_of(kernel)->cannot_be_handed_over = seen.problem;
    budget_spend(request.choice.grant, monotonic_seconds() - start);
    return (struct handover_outcome){finished == wanted, checks.occurrences != occurrences,
                                     seen.would_hang, has_run};
}

bool is_launchable(const struct gpu_kernel *kernel, const struct launch_request *request) {
    int shared_limit = 0;
    driver.cuFuncGetAttribute(&shared_limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                              kernel->original);
    for (size_t axis = 0; axis < 3; axis++)
        if (!request->grid[axis] || !request->shape[axis] ||
            request->grid[axis] > (axis ? UINT16_MAX : INT32_MAX))
            return false;
    return request->dynamic_shared_bytes <= (uint32_t)shared_limit &&
           !launch_cluster_flaw(request, kernel->on_cpu->function, MAX_CLUSTER_BLOCKS);
}

struct handover_outcome hand_over_ahead(struct handover_request request) {
    struct gpu_kernel *kernel = request.launch->kernel;
    struct deep_choice choice = request.choice;
    if (choice.depth == DEPTH_NONE || !is_launchable(kernel, &request.launch->request))
        return (struct handover_outcome){0};
    const char *problem = NULL;
    double wait_start = monotonic_seconds();
    if (kernel->instance->launches_from_device)
        problem = "its module launches kernels from the device";
    else if (!markers_await_stream(kernel->context, request.launch->request.stream,
                                   choice.seconds || order_may_be_held_up()
                                       ? PATIENCE_SECONDS
                                       : UNLIMITED_PATIENCE_SECONDS))
        problem = "the work before it did not finish";
    engine_lock();
    if (problem) {
        note_failure(kernel, choice.depth, problem);
        coverage_of(kernel)->cannot_be_handed_over = true;
    }
    double start = monotonic_seconds();
    budget_note_wait(choice.grant, start - wait_start);
    struct handover_outcome outcome =
        problem ? (struct handover_outcome){0} : hand_over_now(request);
    outcome.seconds = monotonic_seconds() - start;
    engine_unlock();
    return outcome;
}
