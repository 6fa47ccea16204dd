// Graphs. The program's own graph always holds its own kernels. Stand-ins take their place only for
// the moment in which the driver makes or updates an executable graph from it.
#include "gpu/forward/forward.h"
#include "gpu/graph/swap.h"
#include "gpu/handover/handover.h"
#include "gpu/machine/modules.h"
#include "gpu/memory/own_memory.h"
#include "gpu/progress/marked_graph.h"

static struct map executables; // by handle

struct gpu_executable *executable_of(CUgraphExec handle) {
    return map_get(&executables, &handle, sizeof handle);
}

static void clear(struct gpu_executable *executable) {
    vec_deinit(&executable->nodes);
    vec_deinit(&executable->copies);
    steps_drop(&executable->steps, NULL);
    marked_graph_drop_copy(executable->marked);
    marked_graph_release(executable->marked);
}

static void find_sources(struct gpu_executable *executable) {
    struct map sources = {0};
    EACH(node, &executable->nodes) {
        CUgraphNode cloned = NULL;
        if (!driver.cuGraphNodeFindInClone(&cloned, node->handle, executable->steps.clone))
            *map_place(&sources, &cloned, sizeof(CUgraphNode)) = node->handle;
    }
    EACH(step, &executable->steps.list)
        step->source = map_get(&sources, &step->node, sizeof(CUgraphNode));
    map_deinit(&sources);
}

static void plan_steps(struct gpu_executable *executable, CUgraph graph) {
    bool may_be_due = false, may_wait = false;
    EACH(node, &executable->nodes) {
        may_be_due |= deep_wish_for(node->kernel, node->is_admitted) != DEEP_NEVER;
        may_wait |= !node->never_waits;
    }
    if (may_be_due && executable->cell)
        steps_init(&executable->steps, graph, executable->context, may_wait);
    else if (may_be_due)
        steps_drop(&executable->steps, "its graph could not be changed to check it");
    if (executable->steps.clone)
        find_sources(executable);
}

// Makes the call while the graph holds stand-ins. On success, the records are now of this graph.
// `flags` is NULL for an update, after which the program's own executable graph is launched.
static CUresult forward_swapped(struct call_in_flight *call, struct gpu_executable *executable,
                                CUgraph graph, const uint64_t *flags) {
    struct gpu_executable changed = {executable->context, executable->cell, executable->table,
                                     .serial = executable->serial, .latest = executable->latest};
    struct swap swap = {&changed, call->stack};
    CUstreamCaptureMode mode = capture_relax();
    swap_graph(&swap, graph);
    capture_restore(mode);
    CUresult result = forward(call);
    mode = capture_relax();
    changed.marked =
        marked_graph_create(&changed, flags && !result ? graph : NULL, flags ? *flags : 0);
    capture_restore(mode);
    swap_end(&swap);
    clear(result ? &changed : executable);
    if (!result)
        *executable = changed;
    return result;
}

static uint64_t flags_of(const struct call_in_flight *call) {
    const CUDA_GRAPH_INSTANTIATE_PARAMS *parameters = (const void *)call->arguments[2];
    return strstr(call->name, "WithFlags")                  ? call->arguments[2]
           : strstr(call->name, "WithParams") && parameters ? parameters->flags
                                                            : 0;
}

// Waits for Python's lock and for patched kernels, which a graph must not take as they are.
static void begin_change(struct call_in_flight *call) {
    stack_of(call);
    modules_unpatch_all();
    engine_lock();
}

static CUresult instantiate(struct call_in_flight *call, CUgraphExec *handle, CUgraph graph) {
    begin_change(call);
    struct gpu_executable *executable = NEW(struct gpu_executable);
    static uint64_t serial;
    uint64_t flags = flags_of(call) & ~(uint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    executable->context = context_current();
    executable->serial = ++serial;
    CUstreamCaptureMode mode = capture_relax();
    if (executable->context && !(flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH))
        executable->cell = own_device_memory(executable->context, sizeof(uint64_t));
    capture_restore(mode);
    CUresult result =
        executable->context ? forward_swapped(call, executable, graph, &flags) : forward(call);
    if (result && executable->cell) {
        executable->cell = 0;
        result = forward_swapped(call, executable, graph, &flags);
    }
    if (result || !executable->context) {
        free(executable);
    } else {
        plan_steps(executable, graph);
        *map_place(&executables, handle, sizeof *handle) = executable;
    }
    engine_unlock();
    return result;
}

static CUresult update(struct call_in_flight *call, CUgraphExec handle, CUgraph graph) {
    begin_change(call);
    struct gpu_executable *executable = executable_of(handle);
    CUresult result = executable ? forward_swapped(call, executable, graph, NULL) : forward(call);
    if (executable && !result)
        plan_steps(executable, graph);
    engine_unlock();
    return result;
}

// For a change that the steps would not show. The copies of the node, or of all if it is NULL, are
// no longer known.
static void note_change(struct gpu_executable *executable, CUgraphNode node) {
    marked_graph_drop_copy(executable->marked);
    if (executable->steps.clone)
        steps_drop(&executable->steps, "its graph was changed after it was instantiated");
    EACH(copy, &executable->copies)
        if (!node || copy->handle == node)
            copy->transfer = (struct transfer){0};
}

static CUresult set_transfer(struct call_in_flight *call, CUgraphExec handle, CUgraphNode node,
                             struct transfer transfer) {
    engine_lock();
    struct gpu_executable *executable = executable_of(handle);
    CUresult result = transfer_check(call, transfer) ?: forward(call);
    if (executable && !result) {
        note_change(executable, node);
        EACH(copy, &executable->copies)
            if (copy->handle == node)
                copy->transfer = transfer;
    }
    engine_unlock();
    return result;
}

static CUresult update_copy(struct call_in_flight *call, CUgraphExec handle, CUgraphNode node,
                            const CUDA_MEMCPY3D *copy) {
    return set_transfer(call, handle, node, transfer_of_3d(copy));
}

static CUresult update_fill(struct call_in_flight *call, CUgraphExec handle, CUgraphNode node,
                            const CUDA_MEMSET_NODE_PARAMS *fill) {
    return set_transfer(call, handle, node, transfer_of_fill(fill));
}

static CUresult update_other(struct call_in_flight *call, CUgraphExec handle, CUgraphNode node) {
    return set_transfer(call, handle, node, (struct transfer){0});
}

// The nodes of the new child are not the executable graph's own, whose records stay as they are.
static CUresult update_child(struct call_in_flight *call, CUgraphExec handle, CUgraphNode node,
                             CUgraph child) {
    (void)node;
    begin_change(call);
    struct gpu_executable *executable = executable_of(handle);
    struct gpu_executable scratch = {0};
    if (executable)
        scratch = (struct gpu_executable){executable->context, executable->cell};
    CUresult result = executable ? forward_swapped(call, &scratch, child, NULL) : forward(call);
    if (executable && !result)
        note_change(executable, NULL);
    clear(&scratch);
    engine_unlock();
    return result;
}

static void set_step(struct gpu_executable *executable, CUgraphNode node,
                     const CUDA_KERNEL_NODE_PARAMS *parameters) {
    CUgraphNode cloned = NULL;
    marked_graph_drop_copy(executable->marked);
    if (executable->steps.clone &&
        (driver.cuGraphNodeFindInClone(&cloned, node, executable->steps.clone) ||
         driver.cuGraphKernelNodeSetParams(cloned, parameters)))
        note_change(executable, node);
}

// `parameters` is a copy that the call's third argument leads to.
static CUresult set_kernel(struct call_in_flight *call, CUgraphExec handle, CUgraphNode node,
                           CUDA_KERNEL_NODE_PARAMS *parameters) {
    begin_change(call);
    struct gpu_executable *executable = executable_of(handle);
    struct swap swap = {executable, call->stack};
    CUDA_KERNEL_NODE_PARAMS given = *parameters;
    CUstreamCaptureMode mode = capture_relax();
    struct node changed = executable ? check_node(&swap, node, parameters) : (struct node){0};
    capture_restore(mode);
    CUresult result = forward(call);
    if (!result && executable)
        set_step(executable, node, &given);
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
    if (given && given->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return update_copy(call, handle, node, &given->memcpy.copyParams);
    if (given && given->type == CU_GRAPH_NODE_TYPE_MEMSET)
        return update_fill(call, handle, node, (const CUDA_MEMSET_NODE_PARAMS *)&given->memset);
    if (!given || given->type != CU_GRAPH_NODE_TYPE_KERNEL)
        return update_other(call, handle, node);
    CUgraphNodeParams copy = *given;
    call->arguments[2] = (uint64_t)&copy;
    return set_kernel(call, handle, node, (CUDA_KERNEL_NODE_PARAMS *)&copy.kernel);
}

static CUresult destroy(struct call_in_flight *call, CUgraphExec handle) {
    engine_lock();
    struct gpu_executable *executable = executable_of(handle);
    if (executable) {
        clear(executable);
        if (executable->latest)
            driver.cuEventDestroy(executable->latest);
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
    HOOK(cuGraphExecMemcpyNodeSetParams, update_copy),
    HOOK(cuGraphExecMemsetNodeSetParams, update_fill),
    HOOK(cuGraphExecHostNodeSetParams, update_other),
    HOOK(cuGraphExecEventRecordNodeSetEvent, update_other),
    HOOK(cuGraphExecEventWaitNodeSetEvent, update_other),
    HOOK(cuGraphNodeSetEnabled, update_other),
    HOOK(cuGraphExecDestroy, destroy),
    {0},
};
