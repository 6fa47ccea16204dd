// Both APIs' entry points for graphs as a whole, and for their structure.
#include "api/graph/capture.h"
#include "api/graph/describe.h"
#include "api/graph/entry.h"
#include "api/graph/user_object.h"

SAME_LAYOUT(cudaGraphInstantiateParams, CUDA_GRAPH_INSTANTIATE_PARAMS);
SAME_LAYOUT(cudaGraphExecUpdateResultInfo, CUgraphExecUpdateResultInfo);

static status instantiate(CUgraphExec *handle, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *p) {
    if (!p)
        return call_fail_null("instantiateParams");
    p->hErrNode_out = NULL;
    return executable_create(handle, graph, p->flags, &p->result_out);
}

static status find_in_clone(CUgraphNode *handle, CUgraphNode original, const struct graph *clone) {
    const struct node *node = original ? graph_find_copy(clone, original) : NULL;
    return node ? ANSWER(handle, node->handle)
                : call_fail(cudaErrorInvalidValue, "the graph has no copy of the node");
}

static status find_switchable(CUgraphExec executable, CUgraphNode handle, struct node **node) {
    TRY(executable_node(executable, handle, node));
    return node_type(*node) <= CU_GRAPH_NODE_TYPE_MEMSET
               ? cudaSuccess
               : call_fail(cudaErrorInvalidValue, "only kernels, copies and fills can be disabled");
}

static status set_enabled(CUgraphExec executable, CUgraphNode handle, bool is_enabled) {
    struct node *node = NULL;
    TRY(find_switchable(executable, handle, &node));
    node->is_disabled = !is_enabled;
    return cudaSuccess;
}

static status get_enabled(CUgraphExec executable, CUgraphNode handle, unsigned *is_enabled) {
    struct node *node = NULL;
    return find_switchable(executable, handle, &node) ?: ANSWER(is_enabled, !node->is_disabled);
}

// clang-format off
PAIRED_CALLS(GraphCreate, (CUgraph *handle, unsigned flags),
             flags ? call_fail_flags(flags) : ANSWER(handle, graph_create(true)->handle))
PAIRED_CALLS(GraphDestroy, (CUgraph handle), WITH_GRAPH(handle, graph_destroy(graph)))
PAIRED_CALLS(GraphClone, (CUgraph *clone, CUgraph handle),
             WITH_GRAPH(handle, graph_clone(clone, graph)))
PAIRED_CALLS(GraphNodeFindInClone, (CUgraphNode *found, CUgraphNode original, CUgraph handle),
             WITH_GRAPH(handle, find_in_clone(found, original, graph)))
PAIRED_CALLS(GraphDebugDotPrint, (CUgraph handle, const char *path, unsigned flags UNUSED),
             WITH_GRAPH(handle, describe_in_dot(graph, path)))

PAIRED_CALLS(GraphDestroyNode, (CUgraphNode handle), WITH_NODE(handle, graph_destroy_node(node)))
PAIRED_CALLS(GraphNodeGetType, (CUgraphNode handle, unsigned *type),
             WITH_NODE(handle, ANSWER(type, node_type(node))))
PAIRED_CALLS(GraphGetNodes, (CUgraph handle, CUgraphNode *nodes, size_t *count),
             WITH_GRAPH(handle,
                        describe_nodes(graph, false, (struct listing){nodes, .count = count})))
PAIRED_CALLS(GraphGetRootNodes, (CUgraph handle, CUgraphNode *nodes, size_t *count),
             WITH_GRAPH(handle,
                        describe_nodes(graph, true, (struct listing){nodes, .count = count})))
PAIRED_CALLS(GraphGetEdges,
             (CUgraph handle, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edges,
              size_t *count),
             WITH_GRAPH(handle,
                        describe_edges(graph, NULL, NULL,
                                       (struct listing){from, to, edges, count})))
PAIRED_CALLS(GraphNodeGetDependencies,
             (CUgraphNode handle, CUgraphNode *from, CUgraphEdgeData *edges, size_t *count),
             WITH_NODE(handle,
                       describe_edges(node->graph, NULL, node,
                                      (struct listing){from, NULL, edges, count})))
PAIRED_CALLS(GraphNodeGetDependentNodes,
             (CUgraphNode handle, CUgraphNode *to, CUgraphEdgeData *edges, size_t *count),
             WITH_NODE(handle,
                       describe_edges(node->graph, node, NULL,
                                      (struct listing){NULL, to, edges, count})))
PAIRED_CALLS(GraphAddDependencies,
             (CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
              const CUgraphEdgeData *edges UNUSED, size_t count),
             WITH_GRAPH(handle, graph_change_edges(graph, from, to, count, true)))
PAIRED_CALLS(GraphRemoveDependencies,
             (CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
              const CUgraphEdgeData *edges UNUSED, size_t count),
             WITH_GRAPH(handle, graph_change_edges(graph, from, to, count, false)))

PAIRED_CALLS(GraphInstantiateWithFlags,
             (CUgraphExec *handle, CUgraph graph, unsigned long long flags),
             executable_create(handle, graph, flags, NULL))
PAIRED_CALLS(GraphInstantiateWithParams,
             (CUgraphExec *handle, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *p),
             instantiate(handle, graph, p))
PAIRED_CALLS(GraphExecGetFlags, (CUgraphExec handle, unsigned long long *flags),
             WITH_EXECUTABLE(handle,
                             ANSWER(flags,
                                    executable->flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)))
PAIRED_CALLS(GraphExecUpdate,
             (CUgraphExec handle, CUgraph graph, CUgraphExecUpdateResultInfo *info),
             WITH_EXECUTABLE(handle, executable_update(executable, graph, info)))
PAIRED_CALLS(GraphExecDestroy, (CUgraphExec handle), executable_destroy(handle))
PAIRED_CALLS(GraphUpload, (CUgraphExec handle, CUstream stream),
             WITH_EXECUTABLE(handle, capture_admit_without_node(stream)))
PAIRED_CALLS(GraphLaunch, (CUgraphExec handle, CUstream stream),
             WITH_EXECUTABLE(handle, executable_launch(executable, stream)))
PAIRED_CALLS(GraphNodeSetEnabled, (CUgraphExec executable, CUgraphNode handle, unsigned is_enabled),
             set_enabled(executable, handle, is_enabled))
PAIRED_CALLS(GraphNodeGetEnabled,
             (CUgraphExec executable, CUgraphNode handle, unsigned *is_enabled),
             get_enabled(executable, handle, is_enabled))

PAIRED_CALLS(UserObjectCreate,
             (CUuserObject *object, void *data, CUhostFn destroy, unsigned references,
              unsigned flags),
             user_object_create(object, data, destroy, references, flags))
PAIRED_CALLS(UserObjectRetain, (CUuserObject object, unsigned count),
             user_object_retain(object, count))
PAIRED_CALLS(UserObjectRelease, (CUuserObject object, unsigned count),
             user_object_release(object, count))
PAIRED_CALLS(GraphRetainUserObject,
             (CUgraph handle, CUuserObject object, unsigned count, unsigned flags),
             WITH_GRAPH(handle, user_object_give(graph, object, count, flags)))
PAIRED_CALLS(GraphReleaseUserObject, (CUgraph handle, CUuserObject object, unsigned count),
             WITH_GRAPH(handle, user_object_take(graph, object, count)))
// clang-format on
