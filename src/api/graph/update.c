// Changes to an executable graph, which must keep its shape.
#include "api/graph/executable.h"
#include "api/graph/subgraph.h"
#include "api/graph/user_object.h"
#include "api/handle.h"
#include "api/memory/copy.h"

static struct graph *graph_to_change(struct executable *executable) {
    if (executable->command->references > 1) {
        struct command *shared = executable->command;
        executable->command = subgraph_copy(shared, false);
        command_release(shared);
    }
    return subgraph_body(executable->command, 0);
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
        (subgraph_body(old, 0) && !subgraph_is_alike(old, new)))
        return CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
    CUgraphExecUpdateResult result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    for (size_t i = 0; !result && subgraph_body(old, i); i++)
        result = compare_graphs(subgraph_body(old, i), subgraph_body(new, i), info);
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
    if (!subgraph_body(old, 0)) {
        node->command = command_hold(new);
        command_release(old);
        return;
    }
    subgraph_take_condition(old, new);
    for (size_t i = 0; subgraph_body(old, i); i++)
        update_graph(subgraph_body(old, i), subgraph_body(new, i));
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
    if ((info->result = compare_graphs(subgraph_body(executable->command, 0), graph, info)))
        return call_fail_quietly(cudaErrorGraphExecUpdateFailure);
    update_graph(graph_to_change(executable), graph);
    return cudaSuccess;
}
