#include "gpu/graph/steps.h"

#define UNUSUAL_NODES "its graph has allocations, conditions or other nodes that cannot run alone"

struct planner {
    struct steps *steps;
    const struct gpu_context *context;
};

struct vertex {
    CUgraphNode node;
    size_t unmet; // dependencies
    VEC(struct vertex *) dependents;
    step_numbers latest; // the steps that it follows, and then those that it ends with
};

static const char *add_graph(struct planner *planner, CUgraph graph, step_numbers *latest);

static void join(step_numbers *numbers, const step_numbers *more) {
    EACH(number, more)
        vec_push(numbers, *number);
}

static const char *kernel_obstacle(const struct planner *planner, CUgraphNode node) {
    CUDA_KERNEL_NODE_PARAMS p = {0};
    CUkernelNodeAttrValue updatable = {0};
    if (driver.cuGraphKernelNodeGetParams(node, &p))
        return UNUSUAL_NODES;
    if (p.ctx ? p.ctx != planner->context->handle : context_at(1) != NULL)
        return "its graph may span several contexts";
    driver.cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                         &updatable);
    return updatable.deviceUpdatableKernelNode.deviceUpdatable ? "the device can change its graph"
                                                               : NULL;
}

static const char *add_node(struct planner *planner, CUgraphNode node, step_numbers *latest) {
    struct step step = {node};
    CUgraph child = NULL;
    if (driver.cuGraphNodeGetType(node, &step.type))
        return UNUSUAL_NODES;
    switch (step.type) {
    case CU_GRAPH_NODE_TYPE_EMPTY: return NULL;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return driver.cuGraphChildGraphNodeGetGraph(node, &child)
                   ? UNUSUAL_NODES
                   : add_graph(planner, child, latest);
    case CU_GRAPH_NODE_TYPE_KERNEL:
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        step.after = *latest;
        *latest = (step_numbers){0};
        vec_push(latest, (uint32_t)planner->steps->list.count);
        vec_push(&planner->steps->list, step);
        return step.type == CU_GRAPH_NODE_TYPE_KERNEL ? kernel_obstacle(planner, node) : NULL;
    default: return UNUSUAL_NODES;
    }
}

// The vertices are in the map's arena. Returns NULL on failure.
static struct vertex *read_graph(CUgraph graph, struct map *by_node, size_t *count) {
    size_t edges = 0;
    if (driver.cuGraphGetNodes(graph, NULL, count) ||
        driver.cuGraphGetEdges(graph, NULL, NULL, NULL, &edges))
        return NULL;
    struct arena *arena = &by_node->keys;
    struct vertex *vertices = ARENA_ARRAY(arena, struct vertex, *count + 1);
    CUgraphNode *nodes = ARENA_ARRAY(arena, CUgraphNode, *count + 2 * edges + 1),
                *from = nodes + *count, *to = from + edges;
    CUgraphEdgeData *kinds = ARENA_ARRAY(arena, CUgraphEdgeData, edges + 1);
    if ((*count && driver.cuGraphGetNodes(graph, nodes, count)) ||
        (edges && driver.cuGraphGetEdges(graph, from, to, kinds, &edges)))
        return NULL;
    for (size_t i = 0; i < *count; i++) {
        vertices[i].node = nodes[i];
        *map_place(by_node, &nodes[i], sizeof(CUgraphNode)) = &vertices[i];
    }
    for (size_t i = 0; i < edges; i++) {
        struct vertex *first = map_get(by_node, &from[i], sizeof(CUgraphNode)),
                      *second = map_get(by_node, &to[i], sizeof(CUgraphNode));
        vec_push(&first->dependents, second);
        second->unmet++;
    }
    return vertices;
}

// In an order that its edges allow.
static const char *add_graph(struct planner *planner, CUgraph graph, step_numbers *latest) {
    struct map by_node = {0};
    VEC(struct vertex *) ready = {0};
    size_t count = 0;
    struct vertex *vertices = read_graph(graph, &by_node, &count);
    const char *obstacle = vertices ? NULL : "the driver does not show its graph's edges";
    for (size_t i = 0; vertices && i < count; i++) {
        if (vertices[i].unmet)
            continue;
        join(&vertices[i].latest, latest);
        vec_push(&ready, &vertices[i]);
    }
    latest->count = ready.count ? 0 : latest->count;
    for (size_t i = 0; i < ready.count; i++) {
        struct vertex *vertex = ready.items[i];
        planner->steps->has_branches |= ready.count > i + 1;
        obstacle = obstacle ?: add_node(planner, vertex->node, &vertex->latest);
        EACH(dependent, &vertex->dependents) {
            join(&(*dependent)->latest, &vertex->latest);
            if (!--(*dependent)->unmet)
                vec_push(&ready, *dependent);
        }
        if (!vertex->dependents.count)
            join(latest, &vertex->latest);
        vec_deinit(&vertex->latest);
        vec_deinit(&vertex->dependents);
    }
    vec_deinit(&ready);
    map_deinit(&by_node);
    return obstacle;
}

void steps_init(struct steps *steps, CUgraph graph, const struct gpu_context *context,
                bool may_wait) {
    struct planner planner = {steps, context};
    CUgraph clone = NULL;
    *steps = (struct steps){driver.cuGraphClone(&clone, graph) ? NULL : clone};
    step_numbers latest = {0};
    const char *obstacle = steps->clone ? add_graph(&planner, clone, &latest) : UNUSUAL_NODES;
    vec_deinit(&latest);
    if (!obstacle && steps->has_branches && may_wait)
        obstacle = "its graph has branches that may wait for each other";
    if (obstacle)
        steps_drop(steps, obstacle);
}

void steps_drop(struct steps *steps, const char *obstacle) {
    if (steps->clone)
        driver.cuGraphDestroy(steps->clone);
    EACH(step, &steps->list)
        vec_deinit(&step->after);
    vec_deinit(&steps->list);
    *steps = (struct steps){.obstacle = obstacle};
}

static CUresult copy_node(struct step step, CUgraph graph) {
    CUgraphNode added = NULL;
    CUcontext context = NULL;
    union {
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_HOST_NODE_PARAMS host;
        CUevent event;
    } p = {0};
    driver.cuCtxGetCurrent(&context);
    switch (step.type) {
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return driver.cuGraphMemcpyNodeGetParams(step.node, &p.copy)
                   ?: driver.cuGraphAddMemcpyNode(&added, graph, NULL, 0, &p.copy, context);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return driver.cuGraphMemsetNodeGetParams(step.node, &p.fill)
                   ?: driver.cuGraphAddMemsetNode(&added, graph, NULL, 0, &p.fill, context);
    case CU_GRAPH_NODE_TYPE_HOST:
        return driver.cuGraphHostNodeGetParams(step.node, &p.host)
                   ?: driver.cuGraphAddHostNode(&added, graph, NULL, 0, &p.host);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return driver.cuGraphEventWaitNodeGetEvent(step.node, &p.event)
                   ?: driver.cuGraphAddEventWaitNode(&added, graph, NULL, 0, p.event);
    default:
        return driver.cuGraphEventRecordNodeGetEvent(step.node, &p.event)
                   ?: driver.cuGraphAddEventRecordNode(&added, graph, NULL, 0, p.event);
    }
}

// As a graph of its own, since a plain copy may read pageable memory before its turn has come.
CUresult step_submit(struct step step, CUstream stream) {
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    CUresult result = driver.cuGraphCreate(&graph, 0) ?: copy_node(step, graph);
    result = result ?: driver.cuGraphInstantiateWithFlags(&executable, graph, 0);
    result = result ?: driver.cuGraphLaunch(executable, stream);
    if (executable)
        driver.cuGraphExecDestroy(executable);
    if (graph)
        driver.cuGraphDestroy(graph);
    return result;
}
