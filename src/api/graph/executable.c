#include "api/graph/executable.h"

#include "api/graph/capture.h"
#include "api/graph/subgraph.h"
#include "api/handle.h"
#include "api/memory/allocation.h"
#include "api/memory/stream_memory.h"
#include "api/stream/event.h"

// Takes away nodes that nothing depends on, for as long as there are any.
static bool has_cycle(const struct graph *graph) {
    size_t *dependents = NEW_ARRAY(size_t, graph->nodes.count + 1), removed = 0;
    VEC(const struct node *) loose = {0};
    EACH(node, &graph->nodes)
        EACH(dependency, &(*node)->dependencies)
            dependents[(*dependency)->index]++;
    EACH(node, &graph->nodes)
        if (!dependents[(*node)->index])
            vec_push(&loose, *node);
    for (; loose.count; removed++) {
        const struct node *node = vec_pop(&loose);
        EACH(dependency, &node->dependencies)
            if (!--dependents[(*dependency)->index])
                vec_push(&loose, *dependency);
    }
    vec_deinit(&loose);
    free(dependents);
    return removed < graph->nodes.count;
}

static bool is_event_node(struct node *node, void *unused) {
    (void)unused;
    return node_type(node) == CU_GRAPH_NODE_TYPE_EVENT_RECORD ||
           node_type(node) == CU_GRAPH_NODE_TYPE_WAIT_EVENT;
}

static bool is_host_side(struct node *node, void *unused) {
    return is_event_node(node, unused) || node_type(node) == CU_GRAPH_NODE_TYPE_HOST;
}

static bool has_nested_cycle(struct node *node, void *unused) {
    (void)unused;
    for (size_t i = 0; subgraph_body(node->command, i); i++)
        if (has_cycle(subgraph_body(node->command, i)))
            return true;
    return false;
}

static bool has_unfit_body(struct node *node, void *unused) {
    for (size_t i = 0;
         node_type(node) == CU_GRAPH_NODE_TYPE_CONDITIONAL && subgraph_body(node->command, i); i++)
        if (graph_search(subgraph_body(node->command, i), is_host_side, unused) ||
            graph_has_memory_nodes(subgraph_body(node->command, i)))
            return true;
    return false;
}

// Each copy of a graph holds a reference to the commands of its nodes.
static bool is_allocation_in_use(struct node *node, void *unused) {
    (void)unused;
    return node_type(node) == CU_GRAPH_NODE_TYPE_MEM_ALLOC && node->command->references > 1;
}

static status check(const struct graph *graph, CUgraphInstantiateResult *result) {
    *result = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
    if (has_cycle(graph) || graph_search(graph, has_nested_cycle, NULL))
        return call_fail(cudaErrorInvalidValue, "the graph's dependencies form a cycle");
    *result = CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED;
    EACH(condition, &graph->conditions)
        if (!(*condition)->has_node)
            return call_fail(cudaErrorInvalidValue, "a conditional handle has no node");
    *result = CUDA_GRAPH_INSTANTIATE_ERROR;
    if (graph_search(graph, has_unfit_body, NULL))
        return call_fail(cudaErrorInvalidValue,
                         "a conditional node's body has a host, event or memory node");
    if (graph_search(graph, is_allocation_in_use, NULL))
        return call_fail(cudaErrorNotSupported,
                         "a graph that allocates can have only one executable graph at a time");
    *result = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return cudaSuccess;
}

status executable_create(CUgraphExec *handle, CUgraph graph_handle, unsigned long long flags,
                         CUgraphInstantiateResult *result) {
    enum { KNOWN_FLAGS = 0xf };
    struct graph *graph = NULL;
    CUgraphInstantiateResult unwanted;
    result = result ? result : &unwanted;
    *result = CUDA_GRAPH_INSTANTIATE_ERROR;
    TRY(handle_resolve(HANDLE_GRAPH, graph_handle, &graph));
    if (flags & ~(unsigned long long)KNOWN_FLAGS)
        return call_fail_flags((unsigned)flags);
    if (!handle)
        return call_fail_null("pGraphExec");
    TRY(capture_admit_unsafe_call());
    TRY(check(graph, result));
    struct executable *executable = NEW(struct executable);
    *executable = (struct executable){subgraph_create(graph_copy(graph, false)), NULL, flags,
                                      graph_search(graph, is_event_node, NULL),
                                      graph_has_memory_nodes(graph)};
    *handle = handle_create(HANDLE_EXECUTABLE, executable);
    return cudaSuccess;
}

status executable_destroy(CUgraphExec handle) {
    struct executable *executable = NULL;
    TRY(handle_resolve(HANDLE_EXECUTABLE, handle, &executable));
    handle_destroy(handle);
    command_release(executable->command);
    task_hold(&executable->last, NULL);
    free(executable);
    return cudaSuccess;
}

static bool is_still_allocated(struct node *node, void *unused) {
    (void)unused;
    return node_type(node) == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
           allocation_at(stream_memory_of(node->command).dptr);
}

static status check_allocations(const struct executable *executable, const struct stream *stream) {
    // Work that has yet to run may free them in time.
    if (!executable->has_allocations || stream_is_held_up(stream) ||
        (executable->last && !executable->last->is_done) ||
        (executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH))
        return cudaSuccess;
    const struct node *node =
        graph_search(subgraph_body(executable->command, 0), is_still_allocated, NULL);
    if (!node)
        return cudaSuccess;
    call_concerns(allocation_at(stream_memory_of(node->command).dptr));
    return call_fail(cudaErrorInvalidValue,
                     "memory that its last launch allocated has not been freed; free it, or "
                     "instantiate with cudaGraphInstantiateFlagAutoFreeOnLaunch");
}

static bool bind_event(struct node *node, void *type) {
    if (node_type(node) == *(CUgraphNodeType *)type) {
        struct command *unbound = node->command;
        node->command = event_bind(unbound);
        command_release(unbound);
    }
    return false;
}

static struct command *command_for_launch(const struct executable *executable) {
    if (!executable->has_events)
        return command_hold(executable->command);
    struct command *command = subgraph_copy(executable->command, false);
    graph_search(subgraph_body(command, 0), bind_event,
                 &(CUgraphNodeType){CU_GRAPH_NODE_TYPE_WAIT_EVENT});
    graph_search(subgraph_body(command, 0), bind_event,
                 &(CUgraphNodeType){CU_GRAPH_NODE_TYPE_EVENT_RECORD});
    return command;
}

status executable_launch(struct executable *executable, CUstream handle) {
    struct stream *stream = NULL;
    TRY(stream_resolve(handle, &stream));
    if (stream->capture)
        return capture_fail_unsupported(stream, "add the graph as a child graph node");
    TRY(capture_admit_stream(stream));
    TRY(check_allocations(executable, stream));
    struct task *task = stream_append(stream, command_for_launch(executable));
    task_follow(task, executable->last);
    task_hold(&executable->last, task);
    stream_start(task);
    return cudaSuccess;
}
