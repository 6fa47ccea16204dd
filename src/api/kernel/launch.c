#include "api/kernel/launch.h"

#include "api/context.h"
#include "api/device.h"
#include "api/device_runtime/child_work.h"
#include "api/kernel/limits.h"
#include "api/kernel/output.h"
#include "api/kernel/progress.h"
#include "api/memory/reach.h"
#include "api/stream/event.h"
#include "api/stream/progress.h"
#include "api/stream/stream.h"
#include "base/monotonic.h"
#include "check/libraries/libraries.h"
#include "check/libraries/region_bounds.h"
#include "check/race/order/clock.h"
#include "cuda/regions.h"
#include "debug/debug.h"
#include "finding/filter.h"
#include "finding/link.h"
#include "replay/capture.h"

// Finding a large launch still waiting is costly, so it then rests for so many times as long,
// unless a word that it polls changes.
enum { REST_FACTOR = 4 };

// A launch from its start to its end.
struct run {
    struct launch launch;
    struct child_work child_work;
    struct capture *capture;
    uint32_t counters;
    unsigned covering_checks;
    bool has_ended;
    uint64_t rests_until;
};

// Kernels of one name share their counters, however often their code is loaded.
static uint32_t announce(const struct function *function, const char *note) {
    static struct map announced;
    struct text key = {0};
    text_printf(&key, "%s %s", function->name, note ?: "");
    void **place = map_place_string(&announced, key.bytes);
    text_deinit(&key);
    if (!*place) {
        uint32_t counters = link_new_counters(KERNEL_COUNTERS);
        link_send(&(struct message){MESSAGE_KERNEL, counters, function->name, note});
        *place = (void *)(uintptr_t)counters;
    }
    return (uint32_t)(uintptr_t)*place;
}

// Launches that a filter leaves out are counted apart, under a note that says so.
static uint32_t counters_of(struct function *function, bool is_admitted) {
    if (!is_admitted)
        return announce(function, FILTER_NOTE);
    return function->counters
               ?: (function->counters = announce(function, library_caveat(function->library)));
}

static void count_launch(uint32_t counters, unsigned covering_checks) {
    ++*link_counter(counters + KERNEL_LAUNCHES);
    EACH_BIT(check, covering_checks)
        ++*link_counter(counters + KERNEL_CHECKED + check);
}

// A launch that could not be run to its end was not checked.
static void uncount_checks(struct run *run, unsigned checks_lost) {
    EACH_BIT(check, run->covering_checks & checks_lost)
        --*link_counter(run->counters + KERNEL_CHECKED + check);
    run->covering_checks &= ~checks_lost;
}

static struct run *begin(struct task *task) {
    const struct launch_command *command = launch_of(task->command);
    const struct launch_request *request = &command->request;
    struct run *run = NEW(struct run);
    run->launch = (struct launch){
        .kernel = command->kernel,
        .dynamic_shared_bytes = (uint32_t)request->dynamic_shared_bytes,
        .arguments = request->packed,
        .is_cooperative = request->is_cooperative,
        .may_start_early = request->may_start_early,
        .may_park = true,
        .device = (uint8_t)command->base.device,
        .serial = ++checks.launch_count,
        .jobs = settings_get()->jobs,
        .multiprocessors = DEVICE_MULTIPROCESSORS,
        .resident_limit = command->resident_limit,
        .heap_limit = context_limit(command->base.device, cudaLimitMallocHeapSize),
        .stack_limit = context_limit(command->base.device, cudaLimitStackSize),
        .host_stack = command->base.host_stack,
        .parent_site = command->parent_site,
        .child_work = &run->child_work,
        .observers = {&output_observer, &progress_observer},
        .inherited = command->inherited,
    };
    run->child_work = (struct child_work){task, command->function};
    launch_shape_clusters(request, command->kernel->function, run->launch.grid,
                          run->launch.cluster);
    memcpy(run->launch.shape, request->shape, sizeof request->shape);
    struct work work = task_begin_work(task);
    bool is_admitted = filter_admits(command->function->name);
    if (is_admitted) {
        capture_attach(run->capture = capture_open(command->kernel), &run->launch, NULL);
        run->covering_checks = checks_attach(&run->launch, &work);
        reach_attach(&run->launch);
        region_bounds_attach(&run->launch, true);
    } else {
        checks_attach_none(&run->launch);
    }
    run->counters = counters_of(command->function, is_admitted);
    ++*link_counter(run->counters + KERNEL_RUNNING);
    count_launch(run->counters, run->covering_checks);
    return run;
}

static void end(struct run *run, enum launch_result result) {
    static const status ERRORS[] = {
        [LAUNCH_ASSERTED] = cudaErrorAssert,          [LAUNCH_TRAPPED] = cudaErrorLaunchFailure,
        [LAUNCH_DEADLOCKED] = cudaErrorLaunchTimeout, [LAUNCH_UNSUPPORTED] = cudaErrorNotSupported,
        [LAUNCH_ABANDONED] = cudaErrorLaunchFailure,
    };
    if (result == LAUNCH_UNSUPPORTED)
        uncount_checks(run, ALL_CHECKS);
    --*link_counter(run->counters + KERNEL_RUNNING);
    if (result != LAUNCH_OK)
        context_fail(run->launch.device, ERRORS[result]);
    if (result != LAUNCH_OK && result != LAUNCH_UNSUPPORTED)
        notice(MESSAGE_NOTE, "a kernel failed, which ends its launch and fails later calls; the "
                             "work that this skipped was not checked, nor were leaks");
    capture_close(run->capture);
    child_work_deinit(&run->child_work);
    run->has_ended = true;
}

static enum outcome finish(struct run *run) {
    child_work_start_tail(&run->child_work);
    free(run);
    return OUTCOME_DONE;
}

static enum outcome outcome_of_parked(const struct launch *launch) {
    if (launch->is_stuck)
        return launch->polls_host ? OUTCOME_STUCK_ON_HOST : OUTCOME_STUCK;
    return launch->is_dozing ? OUTCOME_WAITING : OUTCOME_BUSY;
}

static enum outcome run_kernel(struct task *task) {
    bool has_failed = context_error(task->command->device);
    if (!task->state && has_failed)
        return OUTCOME_DONE;
    if (task->state && ((struct run *)task->state)->has_ended)
        return finish(task->state);
    if (task->state)
        timeline_resume(task->timeline);
    struct run *run = task->state ? task->state : (task->state = begin(task));
    uint64_t started = task->runs ? monotonic_nanoseconds() : 0;
    if (started < run->rests_until && !task->is_pressed && !task->gives_up && !has_failed &&
        !launch_may_wake(&run->launch))
        return task->outcome;
    run->launch.gives_up = task->gives_up;
    if (has_failed && !task->gives_up)
        run->launch.result = LAUNCH_ABANDONED;
    *link_counter(COUNTER_KERNEL) = run->counters;
    regions_launch_time = launch_of(task->command)->region_time;
    enum launch_result result = debug_run_launch(&run->launch, launch_run);
    regions_launch_time = 0;
    uncount_checks(run, checks_cut_short());
    if (result == LAUNCH_PARKED) {
        uint64_t now = monotonic_nanoseconds();
        enum outcome outcome = outcome_of_parked(&run->launch);
        run->rests_until =
            started && outcome > OUTCOME_BUSY ? now + REST_FACTOR * (now - started) : 0;
        return outcome;
    }
    end(run, result);
    return run->child_work.tail_launches.count ? OUTCOME_AGAIN : finish(run);
}

static void deinit(struct command *base) {
    struct launch_command *command = (struct launch_command *)base;
    free((void *)command->request.packed);
    clock_clear(&command->inherited);
}

static const struct command_type KERNEL = {sizeof(struct launch_command), CU_GRAPH_NODE_TYPE_KERNEL,
                                           run_kernel, deinit, true};

// The engine reads parameters a word at a time, so the pointers that follow them serve as slack.
static void keep_arguments(const struct kernel *kernel, struct launch_request *request) {
    size_t count = kernel->function->parameters.count, bytes = round_up(kernel->parameter_bytes, 8);
    uint8_t *packed = xaligned(bytes + (count + 1) * sizeof(void *));
    void **pointers = (void **)(packed + bytes);
    launch_pack_arguments(request, kernel, packed);
    for (size_t i = 0; i < count; i++)
        pointers[i] = packed + kernel->parameters[i].offset;
    request->packed = packed;
    request->packed_size = kernel->parameter_bytes;
    request->arguments = pointers;
}

struct launch_command *launch_command_create(struct function *function,
                                             struct launch_request request) {
    struct launch_command *command = command_create(&KERNEL);
    keep_arguments(function->kernel, &request);
    *command = (struct launch_command){command->base, function, function->kernel, request,
                                       limits_resident_blocks(function, &request)};
    command->region_time = regions_launch_time ?: pools_time_of_work();
    return command;
}

status launch_command(struct function *function, struct launch_request request,
                      struct command **command) {
    call_stack(function->stub);
    status loaded = function_load(function);
    if (loaded) {
        count_launch(counters_of(function, true), 0);
        return loaded;
    }
    if (!request.cluster[0])
        memcpy(request.cluster, function->cluster, sizeof request.cluster);
    TRY(limits_check(function, &request));
    *command = &launch_command_create(function, request)->base;
    (*command)->host_stack = call_stack(NULL);
    return cudaSuccess;
}

status launch_admit(const struct launch_request *request) {
    return request->signal ? call_refuse(cudaErrorNotSupported,
                                         "launch attribute %d is not implemented on the CPU engine",
                                         (int)request->signal)
                           : cudaSuccess;
}

status launch_function(struct function *function, struct launch_request request) {
    struct stream *stream = NULL;
    struct command *command = NULL;
    call_stack(function->stub);
    TRY(launch_admit(&request));
    TRY(stream_resolve(request.stream, &stream));
    if (stream->device != context_device())
        return call_fail(cudaErrorInvalidResourceHandle,
                         "the stream belongs to device %d, and device %d is current",
                         stream->device, context_device());
    CUcontext owner = library_context(function->library);
    if (owner && owner != stream->context)
        return call_fail(cudaErrorInvalidResourceHandle,
                         "the module of " FUNCTION_NAME " was loaded in another context; make that "
                         "one current again with cuCtxSetCurrent",
                         function->name);
    TRY(launch_command(function, request, &command) ?: stream_submit(stream, command));
    return request.trigger_event ? event_record(request.trigger_event, request.stream, 0)
                                 : cudaSuccess;
}
