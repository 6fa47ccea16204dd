// Launches: runs the kernel's stand-in in its place, as plan.h has prepared that. A
// kernel that has none runs itself, perhaps with patches.
#include "finding/filter.h"
#include "gpu/coverage.h"
#include "gpu/forward/forward.h"
#include "gpu/forward/plan.h"
#include "gpu/graph/captured.h"
#include "gpu/handover/handover.h"
#include "gpu/handover/saving.h"
#include "gpu/machine/machine.h"
#include "gpu/machine/modules.h"
#include "gpu/memory/writes.h"
#include "gpu/progress/watchdog.h"
#include "gpu/streams/order.h"

// Where an entry point has the arguments that differ for a stand-in.
struct places {
    size_t function, arguments, extra; // the last is 0 if it has none
};

static CUresult forward_standin(struct call_in_flight *call, struct places places,
                                const struct standin *standin, const struct arguments *arguments) {
    struct call_in_flight changed = *call;
    changed.arguments[places.function] = (uint64_t)standin->function;
    changed.arguments[places.arguments] = (uint64_t)arguments->items;
    if (places.extra)
        changed.arguments[places.extra] = 0;
    return forward(&changed);
}

static CUresult explain_failure(struct call_in_flight *call, const struct gpu_kernel *kernel,
                                const struct launch_request *request, CUresult result) {
    if (!kernel ||
        (result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES))
        return result;
    struct finding_builder builder = {0};
    struct launch_summary summary = summarise_request(request, (struct launch_origin){0});
    fail_call(call, result, FUNCTION_NAME " cannot be launched as %s", kernel->name,
              builder_configuration(&builder, &summary));
    arena_deinit(&builder.arena);
    if (threads_in_block(request) > (uint64_t)kernel->max_threads)
        fail_call(call, result, ": a block has %s threads, and this kernel's limit is %s",
                  GROUPED(threads_in_block(request)), GROUPED((uint64_t)kernel->max_threads));
    return result;
}

static struct ticket mark(const struct plan *plan, const struct launch_request *request,
                          bool is_checked) {
    return markers_add(plan->kernel->context, request->stream,
                       (struct marked_launch){plan->kernel,
                                              .summary = summarise_request(request, plan->origin),
                                              is_checked});
}

static CUresult run_standin(struct call_in_flight *call, struct places places, struct plan *plan,
                            const struct launch_request *request) {
    bool is_saving = saving_begin(plan->kept);
    CUresult result = forward_standin(call, places, plan->standin, &plan->arguments);
    if (!result)
        plan->kept->ticket = mark(plan, request, coverage_by(plan->standin) == COVERED_WHOLLY);
    engine_lock();
    table_return(plan->arguments.table, request->stream);
    engine_unlock();
    if (is_saving)
        saving_end(plan->kept);
    return result;
}

static CUresult run_original(struct call_in_flight *call, const struct plan *plan,
                             const struct launch_request *request, enum memory_coverage *coverage) {
    struct gpu_kernel *kernel = plan->kernel;
    writes_note_anywhere();
    struct machine_check *check =
        machine_begin(kernel, request, plan->origin,
                      kernel->on_cpu ? (struct deep_choice){0} : plan->choice, plan->activity);
    CUresult result = forward(call);
    *coverage = machine_end(kernel, check, request->stream,
                            result ? (struct ticket){0} : mark(plan, request, false));
    return result;
}

static CUresult run(struct call_in_flight *call, struct places places, struct plan *plan,
                    const struct launch_request *request) {
    struct gpu_kernel *kernel = plan->kernel;
    enum memory_coverage coverage = plan->has_run ? COVERED_WHOLLY : coverage_by(plan->standin);
    CUresult refusal = plan->standin ? run_standin(call, places, plan, request) : CUDA_SUCCESS,
             result = refusal;
    if (!plan->has_run && (!plan->standin || (refusal && !ends_context(refusal))))
        result = run_original(call, plan, request, &coverage);
    if (result)
        return result;
    engine_lock();
    if (refusal)
        coverage_note(kernel, "the driver would not launch its checked form: %s",
                      driver_error_name(refusal));
    coverage_count_launch(kernel, plan->is_admitted ? coverage : NOT_COVERED, request->stream);
    if (plan->is_admitted)
        coverage_note_problem(kernel);
    engine_unlock();
    return result;
}

static CUresult launch_unknown(struct call_in_flight *call, const char *why) {
    writes_note_anywhere();
    CUresult result = forward(call);
    if (!result)
        coverage_count_unknown(call->name, why);
    order_note_unseen_signal();
    return result;
}

// A launch that is being captured is checked when its graph is instantiated.
static CUresult launch(struct call_in_flight *call, struct launch_request request,
                       struct places places, const struct graph_step *step) {
    request.stream = stream_of(call, request.stream);
    struct plan plan;
    memset(&plan, 0, offsetof(struct plan, arguments.count));
    plan.origin.stack = stack_of(call); // which may wait for Python's lock
    CUstreamCaptureMode mode = capture_relax();
    engine_lock();
    plan.kernel = kernel_of((CUfunction)call->arguments[places.function], context_current());
    engine_unlock();
    bool is_captured = is_being_captured(request.stream);
    if (plan.kernel && !is_captured)
        plan_make(&plan, &request, step);
    capture_restore(mode);
    if (!plan.kernel && !is_captured)
        return launch_unknown(call, UNKNOWN_KERNEL_NOTE);
    uint64_t watchdog = plan.kernel && plan.will_hang ? watchdog_start(plan.kernel->context) : 0;
    CUresult result = is_captured ? forward(call) : run(call, places, &plan, &request);
    watchdog_stop_after(watchdog, request.stream);
    if (!is_captured)
        plan_end(&plan, &request, !result);
    if (is_captured && plan.kernel && !result)
        captured_note(plan.kernel, &request, plan.origin.stack);
    arguments_deinit(&plan.arguments);
    return explain_failure(call, plan.kernel, &request, result);
}

static struct launch_request plain_request(const struct call_in_flight *call) {
    const uint64_t *a = call->arguments;
    return (struct launch_request){{(uint32_t)a[1], (uint32_t)a[2], (uint32_t)a[3]},
                                   {(uint32_t)a[4], (uint32_t)a[5], (uint32_t)a[6]},
                                   (uint32_t)a[7],
                                   (CUstream)a[8],
                                   .arguments = (void **)a[9]};
}

static CUresult launch_plain(struct call_in_flight *call) {
    struct launch_request request = plain_request(call);
    launch_apply_extra(&request, (void **)call->arguments[10]);
    return launch(call, request, (struct places){0, 9, 10}, NULL);
}

static CUresult launch_cooperative(struct call_in_flight *call) {
    struct launch_request request = plain_request(call);
    request.is_cooperative = true;
    return launch(call, request, (struct places){0, 9}, NULL);
}

static CUresult launch_extended(struct call_in_flight *call, const CUlaunchConfig *config,
                                CUfunction handle, void **arguments, void **extra) {
    (void)handle;
    return config ? launch(call, launch_of_config(config, arguments, extra),
                           (struct places){1, 2, 3}, NULL)
                  : forward(call);
}

CUresult launch_for(struct call_in_flight *call, const CUlaunchConfig *config, CUfunction handle,
                    void **arguments, void **extra, struct graph_step step) {
    struct call_in_flight own = {
        call->name, (void *)driver.cuLaunchKernelEx,
        .arguments = {(uint64_t)config, (uint64_t)handle, (uint64_t)arguments, (uint64_t)extra},
        .cause = call->cause, .stack = stack_of(call)};
    CUresult result =
        launch(&own, launch_of_config(config, arguments, extra), (struct places){1, 2, 3}, &step);
    call->cause = own.cause;
    return result;
}

static CUresult launch_unchecked(struct call_in_flight *call) {
    return launch_unknown(call, "that call is deprecated; use cuLaunchKernel");
}

const struct hook launch_hooks[] = {
    HOOK(cuLaunchKernel, launch_plain),
    HOOK(cuLaunchCooperativeKernel, launch_cooperative),
    HOOK(cuLaunchKernelEx, launch_extended),
    HOOK(cuLaunch, launch_unchecked),
    HOOK(cuLaunchGrid, launch_unchecked),
    HOOK(cuLaunchGridAsync, launch_unchecked),
    HOOK(cuLaunchCooperativeKernelMultiDevice, launch_unchecked),
    {0},
};
