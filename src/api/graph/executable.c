#include "api/graph/executable.h"

#include "api/graph/capture.h"
#include "api/graph/nest.h"
#include "api/graph/user_object.h"
#include "api/handle.h"
#include "api/memory/allocation.h"
#include "api/memory/copy.h"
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
    for (size_t i = 0; nest_body(node->command, i); i++)
        if (has_cycle(nest_body(node->command, i)))
            return true;
    return false;
}

static bool has_unfit_body(struct node *node, void *unused) {
    for (size_t i = 0;
         node_type(node) == CU_GRAPH_NODE_TYPE_CONDITIONAL && nest_body(node->command, i); i++)
        if (graph_search(nest_body(node->command, i), is_host_side, unused) ||
            graph_has_memory_nodes(nest_body(node->command, i)))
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
    *executable = (struct executable){nest_create(graph_copy(graph, false)), NULL, flags,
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
        graph_search(nest_body(executable->command, 0), is_still_allocated, NULL);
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
    struct command *command = nest_copy(executable->command, false);
    graph_search(nest_body(command, 0), bind_event,
                 &(CUgraphNodeType){CU_GRAPH_NODE_TYPE_WAIT_EVENT});
    graph_search(nest_body(command, 0), bind_event,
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

static struct graph *graph_to_change(struct executable *executable) {
    if (executable->command->references > 1) {
        struct command *shared = executable->command;
        executable->command = nest_copy(shared, false);
        command_release(shared);
    }
    return nest_body(executable->command, 0);
}

status executable_node(CUgraphExec handle, CUgraphNode source, struct node **node) {
    struct executable *executable = NULL;
    TRY(handle_resolve(HANDLE_EXECUTABLE, handle, &executable));
    TRY(handle_resolve(HANDLE_NODE, source, node));
    if ((*node = graph_find_copy(graph_to_change(executable), source)))
        return cudaSuccess;
    call_fail(cudaErrorInvalidValue, "the node was not in the graph when that was instantiated");
    return cudaErrorInvalidValue;
}

static bool is_flat(const struct command *command) {
    return copy_of(command)->shape.height == 1 && copy_of(command)->shape.depth == 1;
}

static bool is_on_device(struct copy_side side) {
    const struct object *object = memory_find(side.address);
    return object && object->kind != OBJECT_PINNED && object->kind != OBJECT_REGISTERED;
}

// A copy keeps its direction, and a copy or fill of one row stays one.
static bool can_replace_transfer(const struct command *old, const struct command *new) {
    const struct copy *a = copy_of(old), *b = copy_of(new);
    return is_flat(old) == is_flat(new) &&
           (a->value_size || (is_on_device(a->to) == is_on_device(b->to) &&
                              is_on_device(a->from) == is_on_device(b->from)));
}

static CUgraphExecUpdateResult compare_graphs(const struct graph *old, const struct graph *new,
                                              CUgraphExecUpdateResultInfo *info);

static CUgraphExecUpdateResult compare_commands(const struct command *old,
                                                const struct command *new,
                                                CUgraphExecUpdateResultInfo *info) {
    if (!old && !new)
        return CU_GRAPH_EXEC_UPDATE_SUCCESS;
    if (!old || !new || old->type != new->type)
        return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
    CUgraphNodeType type = old->type->node_type;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && old->device != new->device)
        return CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE;
    if (((type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_MEMSET) &&
         !can_replace_transfer(old, new)) ||
        (nest_body(old, 0) && !nest_is_alike(old, new)))
        return CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
    CUgraphExecUpdateResult result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    for (size_t i = 0; !result && nest_body(old, i); i++)
        result = compare_graphs(nest_body(old, i), nest_body(new, i), info);
    return result;
}

// Nodes are paired in the order that they were added.
static CUgraphExecUpdateResult compare_graphs(const struct graph *old, const struct graph *new,
                                              CUgraphExecUpdateResultInfo *info) {
    if (old->nodes.count != new->nodes.count)
        return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t i = 0; i < old->nodes.count; i++) {
        const struct node *a = old->nodes.items[i], *b = new->nodes.items[i];
        info->errorNode = b->handle;
        if (a->dependencies.count != b->dependencies.count)
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        for (size_t d = 0; d < a->dependencies.count; d++) {
            if (a->dependencies.items[d]->index != b->dependencies.items[d]->index) {
                info->errorFromNode = b->dependencies.items[d]->handle;
                return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
            }
        }
        CUgraphExecUpdateResult result = compare_commands(a->command, b->command, info);
        if (result)
            return result;
    }
    info->errorNode = NULL;
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

static void update_graph(struct graph *old, const struct graph *new);

static void update_node(struct node *node, struct command *new) {
    struct command *old = node->command;
    if (!nest_body(old, 0)) {
        node->command = command_hold(new);
        command_release(old);
        return;
    }
    nest_take_condition(old, new);
    for (size_t i = 0; nest_body(old, i); i++)
        update_graph(nest_body(old, i), nest_body(new, i));
}

static void update_graph(struct graph *old, const struct graph *new) {
    EACH(node, &old->nodes)
        update_node(*node, new->nodes.items[(*node)->index]->command);
    old->conditions.count = 0;
    EACH(condition, &new->conditions)
        vec_push(&old->conditions, *condition);
    user_objects_release_all(old);
    user_objects_share(old, new);
}

status executable_set_node(CUgraphExec handle, CUgraphNode source, struct command *command) {
    struct node *node = NULL;
    status result = executable_node(handle, source, &node);
    command->host_stack = call_stack(NULL);
    if (!result && compare_commands(node->command, command, &(CUgraphExecUpdateResultInfo){0}))
        result = call_fail(cudaErrorInvalidValue,
                           "the node's type, device or shape cannot change after instantiation");
    if (!result)
        update_node(node, command);
    command_release(command);
    return result;
}

status executable_update(struct executable *executable, CUgraph handle,
                         CUgraphExecUpdateResultInfo *info) {
    struct graph *graph = NULL;
    TRY(ANSWER(info, (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR}));
    TRY(handle_resolve(HANDLE_GRAPH, handle, &graph));
    // Programs try an update to learn whether they must instantiate afresh.
    if ((info->result = compare_graphs(nest_body(executable->command, 0), graph, info)))
        return call_fail_quietly(cudaErrorGraphExecUpdateFailure);
    update_graph(graph_to_change(executable), graph);
    return cudaSuccess;
}
