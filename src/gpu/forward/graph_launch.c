// Launches of graphs. One with a kernel that is due for a costly check runs node by node instead.
#include "base/monotonic.h"
#include "gpu/coverage.h"
#include "gpu/forward/forward.h"
#include "gpu/graph/swap.h"
#include "gpu/handover/handover.h"
#include "gpu/machine/modules.h"
#include "gpu/memory/writes.h"
#include "gpu/progress/marked_graph.h"
#include "gpu/streams/order.h"
#include "gpu/streams/transfers.h"

// The filter was asked when the graph was instantiated.
static bool was_admitted(const struct gpu_executable *executable, CUfunction handle) {
    engine_lock();
    const struct gpu_kernel *kernel = kernel_of(handle, executable->context);
    engine_unlock();
    EACH(node, &executable->nodes)
        if (node->kernel == kernel && node->is_admitted)
            return true;
    return false;
}

static CUresult run_kernel(struct call_in_flight *call, const struct gpu_executable *executable,
                           struct step step, CUstream stream) {
    CUgraphNode node = step.node;
    static const CUlaunchAttributeID KEPT[] = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                               CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    CUDA_KERNEL_NODE_PARAMS p = {0};
    CUlaunchAttribute attributes[COUNT_OF(KEPT)];
    CUresult result = driver.cuGraphKernelNodeGetParams(node, &p);
    CUlaunchConfig config = {p.gridDimX,  p.gridDimY,       p.gridDimZ, p.blockDimX, p.blockDimY,
                             p.blockDimZ, p.sharedMemBytes, stream,     attributes};
    for (size_t i = 0; i < COUNT_OF(KEPT); i++) {
        CUlaunchAttribute *next = &attributes[config.numAttrs];
        *next = (CUlaunchAttribute){KEPT[i]};
        // The first word of either is zero if it is not set.
        config.numAttrs += !driver.cuGraphKernelNodeGetAttribute(node, KEPT[i], &next->value) &&
                           next->value.cooperative;
    }
    CUfunction handle = p.func ?: (CUfunction)p.kern;
    return result
               ?: launch_for(call, &config, handle, p.kernelParams, p.extra,
                             (struct graph_step){step.source, was_admitted(executable, handle)});
}

static CUresult run_other(struct call_in_flight *call, struct step step, CUstream stream) {
    struct transfer transfer = transfer_of_node(step.node, step.type);
    bool is_transfer =
        step.type == CU_GRAPH_NODE_TYPE_MEMCPY || step.type == CU_GRAPH_NODE_TYPE_MEMSET;
    engine_lock();
    struct activity *activity = is_transfer ? transfers_begin(call, stream, &transfer, 1) : NULL;
    transfer_note_write(transfer);
    engine_unlock();
    CUresult result = step_submit(step, stream);
    engine_lock();
    activity_end(activity, !result);
    engine_unlock();
    if (!is_transfer)
        order_note_unseen_wait(stream);
    return result;
}

static CUresult run_step(struct call_in_flight *call, const struct gpu_executable *executable,
                         struct step step, CUstream stream) {
    return step.type == CU_GRAPH_NODE_TYPE_KERNEL ? run_kernel(call, executable, step, stream)
                                                  : run_other(call, step, stream);
}

// They run in one stream, but are judged by the order that the graph gives them.
static CUresult run_branches(struct call_in_flight *call, const struct gpu_executable *executable,
                             CUstream stream) {
    const struct steps *steps = &executable->steps;
    struct moment *ends = NEW_ARRAY(struct moment, steps->list.count), start = {0};
    CUresult result = CUDA_SUCCESS;
    order_stream_moment(stream, &start);
    for (size_t i = 0; !result && i < steps->list.count; i++) {
        engine_lock();
        moment_copy(&ends[i], &start);
        EACH(earlier, &steps->list.items[i].after)
            moment_join(&ends[i], &ends[*earlier]);
        order_begin_node(&ends[i]);
        engine_unlock();
        result = run_step(call, executable, steps->list.items[i], stream);
        order_end_node(&ends[i]);
    }
    engine_lock();
    for (size_t i = 0; i < steps->list.count; i++) {
        order_stream_follows(stream, &ends[i]);
        moment_clear(&ends[i]);
    }
    moment_clear(&start);
    engine_unlock();
    free(ends);
    return result;
}

static CUresult run_steps(struct call_in_flight *call, const struct gpu_executable *executable,
                          CUstream stream) {
    const struct steps *steps = &executable->steps;
    CUresult result = CUDA_SUCCESS;
    if (steps->has_branches && is_checking(CHECK_BIT(RACE)))
        return run_branches(call, executable, stream);
    for (size_t i = 0; !result && i < steps->list.count; i++)
        result = run_step(call, executable, steps->list.items[i], stream);
    return result;
}

// In stream order, so that a replay that is still running keeps the table that it started with.
static CUresult publish_table(struct gpu_executable *executable, uint64_t table, CUstream stream) {
    if (!table)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (table == executable->table)
        return CUDA_SUCCESS;
    executable->table = table;
    return driver.cuMemsetD32Async(executable->cell, (uint32_t)table, 1, stream)
               ?: driver.cuMemsetD32Async(executable->cell + 4, (uint32_t)(table >> 32), 1, stream);
}

static CUresult run_whole(struct call_in_flight *call, struct gpu_executable *executable,
                          CUstream stream) {
    struct marked_graph *marked = executable->marked;
    bool orders_unseen = executable->orders_unseen;
    writes_note_anywhere();
    modules_unpatch_all();
    engine_lock();
    struct table_lease table = {0};
    bool needs_table =
        executable->cell && is_checking(CHECK_BIT(MEMORY)) && context_enter(executable->context);
    CUresult result = CUDA_SUCCESS;
    if (needs_table) {
        table = table_borrow(executable->context, stream);
        context_leave();
        result = publish_table(executable, table.address, stream);
    }
    engine_unlock();
    bool is_captured = is_being_captured(stream), runs_copy = marked->copy && !is_captured;
    call->arguments[0] = runs_copy ? (uint64_t)marked->copy : call->arguments[0];
    result = result ?: forward(call);
    if (!result && !is_captured && marked->kernel_count && context_enter(executable->context)) {
        markers_add(
            executable->context, stream,
            (struct marked_launch){
                NULL, marked, runs_copy ? ++marked->replays : 0, {.host_stack = call->stack}});
        context_leave();
    }
    engine_lock();
    if (needs_table && context_enter(executable->context)) {
        table_return(table, stream);
        context_leave();
    }
    for (size_t i = 0; !result && i < executable->nodes.count; i++) {
        const struct node *node = &executable->nodes.items[i];
        coverage_count_launch(node->kernel, node->is_admitted ? node->coverage : NOT_COVERED,
                              stream);
        coverage_note_problem(node->kernel);
        orders_unseen |= !node->never_waits;
    }
    if (!result && !is_captured && orders_unseen)
        order_note_unseen_wait(stream);
    engine_unlock();
    return result;
}

static CUresult check_copies(struct call_in_flight *call, struct gpu_executable *executable) {
    CUresult result = CUDA_SUCCESS;
    if (executable->checked_generation != allocations_generation)
        EACH(copy, &executable->copies)
            result = result ?: transfer_check(call, copy->transfer);
    executable->checked_generation = result ? 0 : allocations_generation;
    return result;
}

// Returns whether this launch is to run node by node. If it should but cannot, its kernels say why.
static bool choose_steps(struct gpu_executable *executable, CUstream stream,
                         struct budget_grant *grant) {
    if (!executable->steps.clone && !executable->steps.obstacle)
        return false;
    const char *obstacle = executable->steps.obstacle;
    if (!obstacle && (context_current() != executable->context || is_being_captured(stream)))
        obstacle = "its graph was launched into a capture or from another context";
    enum deep_wish wish = DEEP_NEVER;
    bool has_machine_code = false;
    EACH(node, &executable->nodes) {
        enum deep_wish own = deep_wish_for(node->kernel, node->is_admitted);
        wish = MAX(wish, own);
        has_machine_code |= !node->kernel->on_cpu;
        if (own >= DEEP_BY_BUDGET && obstacle && node->kernel->on_cpu)
            hand_over_note_failure(node->kernel, obstacle);
        else if (own >= DEEP_BY_BUDGET && obstacle && !coverage_of(node->kernel)->was_patched)
            coverage_note(node->kernel, "%s", obstacle);
    }
    if (wish == DEEP_NEVER || (executable->steps.obstacle && !engine.is_debugged))
        steps_drop(&executable->steps, NULL);
    if (wish == DEEP_BY_BUDGET && !obstacle)
        *grant = budget_ask((struct budget_request){executable->serial, &executable->shapes_seen,
                                                    !has_machine_code, true});
    return !obstacle && (wish == DEEP_DUE || grant->shape);
}

// What its kernels' checks take is charged to them.
static CUresult run_steps_on_budget(struct call_in_flight *call,
                                    const struct gpu_executable *executable, CUstream stream,
                                    struct budget_grant grant) {
    enum { PATIENCE_SECONDS = 2 };
    if (grant.shape)
        markers_await_stream(executable->context, stream, PATIENCE_SECONDS);
    engine_lock();
    double start = monotonic_seconds() - budget_spent();
    engine_unlock();
    CUresult result = run_steps(call, executable, stream);
    engine_lock();
    budget_spend(grant, MAX(monotonic_seconds() - budget_spent() - start, 0));
    engine_unlock();
    return result;
}

// The driver runs a graph's launches one after another, whatever their streams, but it does not
// know of those that run node by node, or as a copy.
static void mark_latest(struct gpu_executable *executable, CUstream stream) {
    if (executable->steps.clone || executable->marked->copy) {
        if (!executable->latest)
            driver.cuEventCreate(&executable->latest, CU_EVENT_DISABLE_TIMING);
        driver.cuEventRecord(executable->latest, stream);
    } else if (executable->latest) {
        driver.cuEventDestroy(executable->latest);
        executable->latest = NULL;
    }
}

static CUresult launch(struct call_in_flight *call, CUgraphExec handle, CUstream stream) {
    struct budget_grant grant = {0};
    stream = stream_of(call, stream);
    stack_of(call);
    engine_lock();
    struct gpu_executable *executable = executable_of(handle);
    CUresult result = executable ? check_copies(call, executable) : CUDA_SUCCESS;
    bool is_stepped = executable && !result && choose_steps(executable, stream, &grant);
    engine_unlock();
    if (!executable) {
        writes_note_anywhere();
        order_note_unseen_wait(stream);
    }
    if (result || !executable)
        return result ?: forward(call);
    CUstreamCaptureMode mode = capture_relax();
    if (executable->latest)
        driver.cuStreamWaitEvent(stream, executable->latest, 0);
    bool is_work = !is_being_captured(stream);
    if (is_work) // the graph's own record stands for the event that orders its launches
        order_wait(stream, (CUevent)executable);
    result = is_stepped ? run_steps_on_budget(call, executable, stream, grant)
                        : run_whole(call, executable, stream);
    mark_latest(executable, stream);
    if (is_work)
        order_record((CUevent)executable, stream);
    capture_restore(mode);
    return result;
}

const struct hook graph_launch_hooks[] = {HOOK(cuGraphLaunch, launch), {0}};
