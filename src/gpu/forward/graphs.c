// Graphs. The program's own graph always holds its own kernels. Stand-ins take their place only for
// the moment in which the driver makes or updates an executable graph from it.
#include "debug/debug.h"
#include "gpu/coverage.h"
#include "gpu/forward/forward.h"
#include "gpu/swap.h"

static struct map executables; // by handle

static struct executable *executable_of(CUgraphExec handle) {
    return map_get(&executables, &handle, sizeof handle);
}

// Makes the call while the graph holds stand-ins. On success, `nodes` is replaced by the graph's.
static CUresult forward_swapped(struct call_in_flight *call, struct executable *executable,
                                CUgraph graph, bool may_check) {
    struct executable changed = {executable->context, executable->cell, executable->table};
    struct swap swap = {&changed, call->stack, may_check};
    CUstreamCaptureMode mode = capture_relax();
    swap_graph(&swap, graph);
    capture_restore(mode);
    CUresult result = forward(call);
    swap_end(&swap);
    vec_deinit(&(result ? &changed : executable)->nodes);
    if (!result)
        *executable = changed;
    return result;
}

static bool launches_from_device(const struct call_in_flight *call) {
    const CUDA_GRAPH_INSTANTIATE_PARAMS *parameters = (const void *)call->arguments[2];
    uint64_t flags = strstr(call->name, "WithFlags")                  ? call->arguments[2]
                     : strstr(call->name, "WithParams") && parameters ? parameters->flags
                                                                      : 0;
    return flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
}

static CUresult instantiate(struct call_in_flight *call, CUgraphExec *handle, CUgraph graph) {
    stack_of(call);
    engine_lock();
    struct executable *executable = NEW(struct executable);
    executable->context = context_current();
    CUstreamCaptureMode mode = capture_relax();
    if (executable->context)
        executable->cell = context_device_memory(executable->context, sizeof(uint64_t));
    capture_restore(mode);
    bool may_check = executable->cell && !launches_from_device(call);
    CUresult result =
        executable->context ? forward_swapped(call, executable, graph, may_check) : forward(call);
    if (result && may_check)
        result = forward_swapped(call, executable, graph, false);
    if (result || !executable->context)
        free(executable);
    else
        *map_place(&executables, handle, sizeof *handle) = executable;
    engine_unlock();
    return result;
}

static CUresult update(struct call_in_flight *call, CUgraphExec handle, CUgraph graph) {
    stack_of(call);
    engine_lock();
    struct executable *executable = executable_of(handle);
    CUresult result =
        executable ? forward_swapped(call, executable, graph, executable->cell) : forward(call);
    engine_unlock();
    return result;
}

// The nodes of the new child are not the executable graph's own, whose records stay as they are.
static CUresult update_child(struct call_in_flight *call, CUgraphExec handle, CUgraphNode node,
                             CUgraph child) {
    (void)node;
    stack_of(call);
    engine_lock();
    const struct executable *executable = executable_of(handle);
    struct executable scratch = {0};
    if (executable)
        scratch = (struct executable){executable->context, executable->cell};
    CUresult result =
        executable ? forward_swapped(call, &scratch, child, scratch.cell) : forward(call);
    vec_deinit(&scratch.nodes);
    engine_unlock();
    return result;
}

// `parameters` is a copy that the call's third argument leads to.
static CUresult set_kernel(struct call_in_flight *call, CUgraphExec handle, CUgraphNode node,
                           CUDA_KERNEL_NODE_PARAMS *parameters) {
    stack_of(call);
    engine_lock();
    struct executable *executable = executable_of(handle);
    struct swap swap = {executable, call->stack, executable && executable->cell};
    CUstreamCaptureMode mode = capture_relax();
    struct node changed = executable ? check_node(&swap, node, parameters) : (struct node){0};
    capture_restore(mode);
    CUresult result = forward(call);
    if (!result && changed.kernel)
        EACH(known, &executable->nodes)
            if (known->handle == node)
                *known = changed;
    engine_unlock();
    swap_end(&swap);
    return result;
}

// The first revision of these parameters ends before `kern`, and always names a function.
static CUresult update_kernel(struct call_in_flight *call, CUgraphExec handle, CUgraphNode node,
                              const CUDA_KERNEL_NODE_PARAMS *given) {
    CUDA_KERNEL_NODE_PARAMS copy = {0};
    if (!given)
        return forward(call);
    memcpy(&copy, given, given->func ? offsetof(CUDA_KERNEL_NODE_PARAMS, kern) : sizeof copy);
    call->arguments[2] = (uint64_t)&copy;
    return set_kernel(call, handle, node, &copy);
}

static CUresult update_node(struct call_in_flight *call, CUgraphExec handle, CUgraphNode node,
                            const CUgraphNodeParams *given) {
    if (given && given->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return update_child(call, handle, node, given->graph.graph);
    if (!given || given->type != CU_GRAPH_NODE_TYPE_KERNEL)
        return forward(call);
    CUgraphNodeParams copy = *given;
    call->arguments[2] = (uint64_t)&copy;
    return set_kernel(call, handle, node, (CUDA_KERNEL_NODE_PARAMS *)&copy.kernel);
}

// In stream order, so that a replay that is still running keeps the table that it started with.
static CUresult publish_table(struct executable *executable, CUstream stream) {
    if (!executable->cell || !is_checking(CHECK_BIT(MEMORY)) || !context_enter(executable->context))
        return CUDA_SUCCESS;
    CUstreamCaptureMode mode = capture_relax();
    uint64_t table = bounds_table(executable->context) ?: executable->table;
    capture_restore(mode);
    context_leave();
    if (table == executable->table)
        return table ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    executable->table = table;
    return driver.cuMemsetD32Async(executable->cell, (uint32_t)table, 1, stream)
               ?: driver.cuMemsetD32Async(executable->cell + 4, (uint32_t)(table >> 32), 1, stream);
}

static void count_replay(const struct node *node) {
    coverage_count_launch(node->kernel, node->is_checked);
    if (node->kernel && node->kernel->on_cpu && debug_wants_launch(node->kernel->on_cpu))
        notice(MESSAGE_NOTE,
               "a graph runs " FUNCTION_NAME " on the GPU, past any breakpoint or watchpoint; to "
               "stop in it, use --engine cpu",
               node->kernel->name);
}

static CUresult launch(struct call_in_flight *call, CUgraphExec handle, CUstream stream) {
    allocations_assume_written();
    engine_lock();
    struct executable *executable = executable_of(handle);
    CUresult result =
        executable ? publish_table(executable, stream_of(call, stream)) : CUDA_SUCCESS;
    if (executable && !result)
        EACH(node, &executable->nodes)
            count_replay(node);
    engine_unlock();
    return result ?: forward(call);
}

static CUresult destroy(struct call_in_flight *call, CUgraphExec handle) {
    engine_lock();
    struct executable *executable = executable_of(handle);
    if (executable) {
        vec_deinit(&executable->nodes);
        free(executable);
        *map_place(&executables, &handle, sizeof handle) = NULL;
    }
    engine_unlock();
    return forward(call);
}

const struct hook graph_hooks[] = {
    HOOK(cuGraphInstantiate, instantiate),
    HOOK(cuGraphInstantiateWithFlags, instantiate),
    HOOK(cuGraphInstantiateWithParams, instantiate),
    HOOK(cuGraphExecUpdate, update),
    HOOK(cuGraphExecChildGraphNodeSetParams, update_child),
    HOOK(cuGraphExecKernelNodeSetParams, update_kernel),
    HOOK(cuGraphExecNodeSetParams, update_node),
    HOOK(cuGraphLaunch, launch),
    HOOK(cuGraphExecDestroy, destroy),
    {0},
};
