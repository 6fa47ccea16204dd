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
    note_failure(kernel, debug_wants_launch(kernel->on_cpu) ? DEPTH_DEBUGGED : DEPTH_WHOLE,
                 problem);
}

struct launch hand_over_describe(struct gpu_kernel *kernel, const struct launch_request *request,
                                 const struct host_stack *stack) {
    struct gpu_context *context = kernel->context;
    struct launch launch = {
        .kernel = kernel->on_cpu,
        .dynamic_shared_bytes = request->dynamic_shared_bytes,
        .arguments = xaligned(kernel->on_cpu->parameter_bytes + sizeof(uint64_t)),
        .is_cooperative = request->is_cooperative,
        .serial = ++checks.launch_count,
        .multiprocessors = (unsigned)context->multiprocessors,
        .resident_limit = (uint64_t)context->multiprocessors * RESIDENT_BLOCKS_EACH,
        .host_stack = stack,
    };
    launch_pack_arguments(request, kernel->on_cpu, (uint8_t *)launch.arguments);
    launch_shape_clusters(request, kernel->on_cpu->function, launch.grid, launch.cluster);
    memcpy(launch.shape, request->shape, sizeof launch.shape);
    driver.cuCtxGetLimit(&launch.heap_limit, CU_LIMIT_MALLOC_HEAP_SIZE);
    launch.heap_limit = headroom_as_asked(context, CU_LIMIT_MALLOC_HEAP_SIZE, launch.heap_limit);
    return launch;
}

void hand_over_tidy(struct launch *launch) {
    mirror_end();
    memory_visit_live(free_heap_block, NULL);
    free((void *)launch->arguments);
}

// A launch that may start early is checked against the one before, if that was handed over too and
// the program has done nothing in between that could order them.
static struct work submit(struct launch *launch, const struct launch_request *request) {
    static struct timeline *timeline;
    static uint64_t last_call, last_stream;
    uint64_t call = engine.ordering_calls, stream = stream_identity(request->stream);
    launch->may_start_early =
        request->may_start_early && call == last_call + 1 && stream == last_stream;
    last_call = call;
    last_stream = stream;
    if (!launch->may_start_early) {
        timeline_host_waits_for_all();
        mirror_forget_accesses();
    }
    timeline = timeline ?: timeline_create_legacy(0);
    return timeline_submit(timeline, "launch", launch->host_stack);
}

static enum handover_outcome run_on_mirror(struct gpu_kernel *kernel,
                                           const struct launch_request *request,
                                           struct launch_origin origin, struct deep_choice choice) {
    enum depth depth = choice.depth;
    struct gpu_context *context = kernel->context;
    const char *library = is_nvidia_kernel_library(kernel->library ?: "") ? kernel->library : NULL;
    struct launch launch = hand_over_describe(kernel, request, origin.stack);
    launch.jobs = depth == DEPTH_WHOLE ? settings_get()->jobs : 1;
    struct work work = submit(&launch, request);
    handover_observer_attach(&launch, choice);
    struct capture *capture = capture_open(launch.kernel);
    capture_attach(capture, &launch, mirror_fetch_part);
    unsigned covered = checks_attach(&launch, &work) & DEEP_CHECKS;
    handover_observer_adapt_checkers(&launch);
    builder_excuse_library(library);
    regions_launch_time = origin.region_time;
    mirror_begin(context, depth == DEPTH_DEBUGGED);
    enum launch_result result =
        depth == DEPTH_DEBUGGED ? debug_run_launch(&launch, launch_run) : launch_run(&launch);
    regions_launch_time = 0;
    builder_mute_blocks(false);
    builder_excuse_library(NULL);
    struct handover_result seen = handover_observer_result();
    bool is_done = depth == DEPTH_DEBUGGED && !seen.problem && result == LAUNCH_OK;
    if (is_done && !mirror_write_back())
        notice(MESSAGE_REFUSAL, "the results of a debugged launch could not be copied to the GPU");
    if (result == LAUNCH_ASSERTED || result == LAUNCH_TRAPPED) // on the GPU, that will be fatal
        capture_expect_error(capture, finding_kinds[FINDING_ASSERT].name);
    capture_add_caveat(capture, seen.problem);
    kernel->is_launch_saved = capture_close(capture);
    hand_over_tidy(&launch);
    coverage_count_handover(kernel, seen.problem ? 0 : seen.blocks_finished, launch.block_count,
                            seen.problem ? 0 : covered & ~checks_cut_short());
    if (seen.problem)
        note_failure(kernel, depth, seen.problem);
    coverage_of(kernel)->cannot_be_handed_over = seen.problem;
    return is_done ? HANDOVER_DONE : seen.would_hang ? HANDOVER_WILL_HANG : HANDOVER_TO_RUN;
}

static bool is_launchable(const struct gpu_kernel *kernel, const struct launch_request *request) {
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

enum handover_outcome hand_over(struct gpu_kernel *kernel, const struct launch_request *request,
                                struct launch_origin origin, struct deep_choice choice) {
    if (choice.depth == DEPTH_NONE || !is_launchable(kernel, request))
        return HANDOVER_TO_RUN;
    const char *problem = NULL;
    if (kernel->instance->launches_from_device)
        problem = "its module launches kernels from the device";
    else if (!markers_await_stream(kernel->context, request->stream,
                                   choice.seconds ? PATIENCE_SECONDS : UNLIMITED_PATIENCE_SECONDS))
        problem = "the work before it did not finish";
    double start = monotonic_seconds();
    engine_lock();
    if (problem) {
        note_failure(kernel, choice.depth, problem);
        coverage_of(kernel)->cannot_be_handed_over = true;
    }
    enum handover_outcome outcome =
        problem ? HANDOVER_TO_RUN : run_on_mirror(kernel, request, origin, choice);
    budget_spend(choice.grant, monotonic_seconds() - start);
    engine_unlock();
    return outcome;
}
