// Launches: hands some over to the CPU engine, and then runs the kernel's stand-in in its place.
#include "finding/filter.h"
#include "gpu/coverage.h"
#include "gpu/forward/forward.h"
#include "gpu/handover/handover.h"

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

static uint64_t threads_in_block(const struct launch_request *request) {
    return (uint64_t)request->shape[0] * request->shape[1] * request->shape[2];
}

static CUresult explain_failure(struct call_in_flight *call, const struct gpu_kernel *kernel,
                                const struct launch_request *request, CUresult result) {
    if (!kernel ||
        (result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES))
        return result;
    struct finding_builder builder = {0};
    struct launch_summary summary = summarise_request(request, NULL);
    fail_call(call, result, FUNCTION_NAME " cannot be launched as %s", kernel->name,
              builder_configuration(&builder, &summary));
    arena_deinit(&builder.arena);
    if (threads_in_block(request) > (uint64_t)kernel->max_threads)
        fail_call(call, result, ": a block has %s threads, and this kernel's limit is %s",
                  GROUPED(threads_in_block(request)), GROUPED((uint64_t)kernel->max_threads));
    return result;
}

struct plan {
    CUfunction handle;
    const bool *was_admitted; // by the filter, if it has been asked already
    struct gpu_kernel *kernel;
    struct standin *standin; // NULL if the original runs
    struct arguments arguments;
    bool is_admitted, has_run;
};

// Returns whether the launch can be looked into.
static bool begin_plan(struct plan *plan, const struct launch_request *request) {
    struct gpu_kernel *kernel = plan->kernel = kernel_of(plan->handle, context_current());
    if (!kernel)
        return false;
    plan->is_admitted = plan->was_admitted ? *plan->was_admitted : filter_admits(kernel->name);
    if (kernel->problem || !plan->is_admitted)
        coverage_note(kernel, "%s", plan->is_admitted ? kernel->problem : FILTER_NOTE);
    return !kernel->problem && threads_in_block(request) <= (uint64_t)kernel->max_threads &&
           arguments_init(&plan->arguments, kernel, request);
}

static void make_plan(struct plan *plan, struct call_in_flight *call,
                      const struct launch_request *request) {
    engine_lock();
    bool is_open = begin_plan(plan, request);
    engine_unlock();
    if (!is_open)
        return;
    // Both of these may wait, for Python's lock and for the stream.
    const struct host_stack *stack = stack_of(call);
    plan->has_run = hand_over(plan->kernel, request, stack, plan->is_admitted);
    if (plan->has_run || !is_checking(CHECK_BIT(MEMORY)) ||
        !(plan->is_admitted || plan->kernel->instance->needs_every_kernel))
        return;
    engine_lock();
    plan->standin = launch_prepare(plan->kernel, request, stack, 0, &plan->arguments);
    engine_unlock();
}

// A launch that is being captured is checked when its graph is instantiated.
static CUresult launch(struct call_in_flight *call, struct launch_request request,
                       struct places places, const bool *is_admitted) {
    request.stream = stream_of(call, request.stream);
    if (is_being_captured(request.stream))
        return forward(call);
    struct plan plan;
    plan.handle = (CUfunction)call->arguments[places.function];
    plan.was_admitted = is_admitted;
    plan.standin = NULL;
    plan.arguments.items = NULL;
    plan.has_run = false;
    CUstreamCaptureMode mode = capture_relax();
    make_plan(&plan, call, &request);
    capture_restore(mode);
    CUresult standin_result =
        plan.standin ? forward_standin(call, places, plan.standin, &plan.arguments) : 0;
    bool was_checked = plan.has_run || (plan.standin && !standin_result);
    CUresult result = CUDA_SUCCESS;
    if (!was_checked) {
        allocations_assume_written();
        result = ends_context(standin_result) ? standin_result : forward(call);
    }
    arguments_deinit(&plan.arguments);
    engine_lock();
    if (plan.standin)
        table_return(plan.arguments.table, request.stream);
    if (plan.kernel && standin_result && !result)
        coverage_note(plan.kernel, "the driver would not launch its checked form: %s",
                      driver_error_name(standin_result));
    if (!plan.kernel && !result)
        coverage_count_unknown(call->name, UNKNOWN_KERNEL_NOTE);
    if (plan.kernel && !result)
        coverage_count_launch(plan.kernel,
                              !was_checked || !plan.is_admitted ? NOT_COVERED
                              : plan.has_run                    ? COVERED_WHOLLY
                                                                : coverage_by(plan.standin),
                              request.stream);
    engine_unlock();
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
                    void **arguments, void **extra, bool is_admitted) {
    struct call_in_flight own = {
        call->name, (void *)driver.cuLaunchKernelEx,
        .arguments = {(uint64_t)config, (uint64_t)handle, (uint64_t)arguments, (uint64_t)extra},
        .cause = call->cause, .stack = stack_of(call)};
    CUresult result = launch(&own, launch_of_config(config, arguments, extra),
                             (struct places){1, 2, 3}, &is_admitted);
    call->cause = own.cause;
    return result;
}

static CUresult launch_unchecked(struct call_in_flight *call) {
    allocations_assume_written();
    coverage_count_unknown(call->name, "that call is deprecated; use cuLaunchKernel");
    return forward(call);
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
