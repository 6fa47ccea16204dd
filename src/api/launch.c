#include "api/launch.h"

#include "api/context.h"
#include "api/device.h"
#include "api/limits.h"
#include "api/output.h"
#include "api/process.h"
#include "api/stream.h"
#include "finding/link.h"

// The engine reads parameters a word at a time, so a word of slack follows them.
static uint8_t *pack_arguments(const struct kernel *kernel, const struct launch_request *request) {
    uint8_t *packed = xaligned(kernel->parameter_bytes + sizeof(uint64_t));
    for (size_t i = 0; i < kernel->function->parameters.count; i++) {
        const struct object *parameter = &kernel->parameters[i];
        memcpy(packed + parameter->offset,
               request->arguments ? request->arguments[i]
                                  : (const uint8_t *)request->packed + parameter->offset,
               parameter->size);
    }
    return packed;
}

static void count_launch(struct function *function, unsigned covering_checks) {
    if (!function->counters) {
        function->counters = link_new_counters(KERNEL_COUNTERS);
        link_send(&(struct message){MESSAGE_KERNEL, function->counters, function->name,
                                    library_caveat(function->library)});
    }
    *link_counter(COUNTER_KERNEL) = function->counters;
    ++*link_counter(function->counters);
    EACH_BIT(check, covering_checks)
        ++*link_counter(function->counters + 1 + check);
}

// A launch that could not be run to its end was not checked.
static void uncount_checks(const struct function *function, unsigned checks_lost) {
    EACH_BIT(check, checks_lost)
        --*link_counter(function->counters + 1 + check);
}

static void run(struct function *function, const struct launch_request *request,
                struct stream *stream) {
    static const status ERRORS[] = {
        [LAUNCH_ASSERTED] = cudaErrorAssert,
        [LAUNCH_TRAPPED] = cudaErrorLaunchFailure,
        [LAUNCH_DEADLOCKED] = cudaErrorLaunchTimeout,
        [LAUNCH_UNSUPPORTED] = cudaErrorNotSupported,
    };
    uint8_t *arguments = pack_arguments(function->kernel, request);
    struct launch launch = {
        .kernel = function->kernel,
        .dynamic_shared_bytes = (uint32_t)request->dynamic_shared_bytes,
        .arguments = arguments,
        .is_cooperative = request->is_cooperative,
        .serial = ++checks.launch_count,
        .jobs = process_jobs(),
        .multiprocessors = DEVICE_MULTIPROCESSORS,
        .resident_limit = limits_resident_blocks(function, request),
        .heap_limit = context_heap_limit(),
        .host_stack = call_stack(NULL),
        .observers = {&output_observer},
    };
    memcpy(launch.grid, request->grid, sizeof launch.grid);
    memcpy(launch.shape, request->shape, sizeof launch.shape);
    struct work work = stream_submit(stream);
    unsigned covering_checks = checks_attach(&launch, &work);
    count_launch(function, covering_checks);
    enum launch_result result = launch_run(&launch);
    uncount_checks(function, result == LAUNCH_UNSUPPORTED ? covering_checks : checks_cut_short());
    if (result != LAUNCH_OK)
        context_fail(ERRORS[result]);
    if (result != LAUNCH_OK && result != LAUNCH_UNSUPPORTED)
        notice(MESSAGE_NOTE, "a kernel failed, which ends its launch and fails later calls; the "
                             "work that this skipped was not checked, nor were leaks");
    free(arguments);
}

status launch_function(struct function *function, struct launch_request request) {
    struct stream *stream = NULL;
    call_stack(function->stub);
    status loaded = function_load(function);
    if (loaded) {
        count_launch(function, 0);
        return loaded;
    }
    TRY(stream_resolve(request.stream, &stream));
    TRY(limits_check(function, &request));
    run(function, &request, stream);
    return cudaSuccess;
}

status launch_apply_attribute(struct launch_request *request, const CUlaunchAttribute *attribute) {
    const CUlaunchAttributeValue *value = &attribute->value;
    switch (attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        request->is_cooperative = value->cooperative;
        return cudaSuccess;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        if (value->clusterDim.x * value->clusterDim.y * value->clusterDim.z <= 1)
            return cudaSuccess;
        return call_refuse(
            cudaErrorNotSupported,
            "the launch uses thread block clusters, which the CPU engine does not support");
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
        return call_refuse(cudaErrorNotSupported,
                           "launch attribute %d is not implemented on the CPU engine",
                           (int)attribute->id);
    default: return cudaSuccess; // the rest affect only speed
    }
}
