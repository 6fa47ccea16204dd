#include "api/graph/graph.h"

#include "api/graph/subgraph.h"
#include "api/graph/user_object.h"
#include "api/handle.h"
#include "api/kernel/launch_attributes.h"

struct graph *graph_create(bool has_handles) {
    struct graph *graph = NEW(struct graph);
    graph->handle = has_handles ? handle_create(HANDLE_GRAPH, graph) : NULL;
    return graph;
}

static struct node *append(struct graph *graph, struct command *command) {
    struct node *node = NEW(struct node);
    *node = (struct node){graph, command, .index = graph->nodes.count};
    node->handle = graph->handle ? handle_create(HANDLE_NODE, node) : NULL;
    vec_push(&graph->nodes, node);
    return node;
}

struct graph *graph_copy(const struct graph *original, bool has_handles) {
    struct graph *graph = graph_create(has_handles);
    EACH(each, &original->nodes) {
        struct node *node = append(graph, subgraph_copy((*each)->command, has_handles));
        node->source = (*each)->handle ? (*each)->handle : (*each)->source;
        node->is_disabled = (*each)->is_disabled;
        attributes_copy(&node->attributes, &(*each)->attributes);
        *map_place(&graph->by_source, &node->source, sizeof node->source) = node;
    }
    EACH(each, &original->nodes)
        EACH(dependency, &(*each)->dependencies)
            vec_push(&graph->nodes.items[(*each)->index]->dependencies,
                     graph->nodes.items[(*dependency)->index]);
    EACH(condition, &original->conditions)
        vec_push(&graph->conditions, *condition);
    user_objects_share(graph, original);
    return graph;
}

static void node_free(struct node *node) {
    handle_destroy(node->handle);
    command_release(node->command);
    vec_deinit(&node->dependencies);
    map_deinit(&node->attributes);
    free(node);
}

void graph_free(struct graph *graph) {
    EACH(node, &graph->nodes)
        node_free(*node);
    user_objects_release_all(graph);
    handle_destroy(graph->handle);
    vec_deinit(&graph->nodes);
    vec_deinit(&graph->conditions);
    map_deinit(&graph->by_source);
    free(graph);
}

status graph_destroy(struct graph *graph) {
    if (graph->is_nested || graph->is_being_captured)
        return call_fail(graph->is_nested ? cudaErrorInvalidValue : cudaErrorIllegalState,
                         "the graph belongs to a %s",
                         graph->is_nested ? "node of another" : "capture that has not ended");
    graph_free(graph);
    return cudaSuccess;
}

CUgraphNodeType node_type(const struct node *node) {
    return node->command ? node->command->type->node_type : CU_GRAPH_NODE_TYPE_EMPTY;
}

status node_resolve(CUgraphNode handle, CUgraphNodeType type, struct node **node) {
    TRY(handle_resolve(HANDLE_NODE, handle, node));
    return node_type(*node) == type
               ? cudaSuccess
               : call_fail(cudaErrorInvalidValue, "the node is of another type");
}

struct node *graph_search(const struct graph *graph, bool (*visit)(struct node *, void *),
                          void *context) {
    EACH(node, &graph->nodes) {
        if (visit(*node, context))
            return *node;
        for (size_t i = 0; subgraph_body((*node)->command, i); i++) {
            struct node *found = graph_search(subgraph_body((*node)->command, i), visit, context);
            if (found)
                return found;
        }
    }
    return NULL;
}

static bool is_copy_of(struct node *node, void *source) {
    return node->source == source;
}

struct node *graph_find_copy(const struct graph *graph, CUgraphNode source) {
    return map_get(&graph->by_source, &source, sizeof source)
               ?: graph_search(graph, is_copy_of, source);
}

static bool is_memory_node(struct node *node, void *unused) {
    (void)unused;
    return node_type(node) == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
           node_type(node) == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

bool graph_has_memory_nodes(const struct graph *graph) {
    return graph_search(graph, is_memory_node, NULL);
}

static status forbid_with_memory_nodes(const struct graph *graph, const char *what) {
    return graph_has_memory_nodes(graph)
               ? call_fail(cudaErrorNotSupported, "a graph that allocates or frees cannot %s", what)
               : cudaSuccess;
}

status graph_clone(CUgraph *handle, const struct graph *original) {
    TRY(forbid_with_memory_nodes(original, "be cloned"));
    if (subgraph_has_conditionals(original))
        return call_fail(cudaErrorNotSupported, "a graph with conditional nodes cannot be cloned");
    return ANSWER(handle, graph_copy(original, true)->handle);
}

static struct node **find_edge(const struct node *from, const struct node *to) {
    EACH(dependency, &to->dependencies)
        if (*dependency == from)
            return dependency;
    return NULL;
}

static void remove_edge(const struct node *from, struct node *to) {
    struct node **edge = find_edge(from, to);
    if (edge)
        memmove(edge, edge + 1,
                (size_t)(to->dependencies.items + --to->dependencies.count - edge) * sizeof *edge);
}

static status resolve_in(const struct graph *graph, CUgraphNode handle, struct node **node) {
    TRY(handle_resolve(HANDLE_NODE, handle, node));
    return (*node)->graph == graph
               ? cudaSuccess
               : call_fail(cudaErrorInvalidValue, "a node belongs to another graph");
}

static status add_edge(struct node *from, struct node *to, bool is_repeat) {
    if (from == to || is_repeat)
        return call_fail(cudaErrorInvalidValue, from == to ? "a node cannot depend on itself"
                                                           : "a dependency is there already");
    vec_push(&to->dependencies, from);
    return cudaSuccess;
}

static status link_in(struct node *node, struct node_place place) {
    if (!place.handle || (place.count && !place.dependencies))
        return call_fail_null(place.handle ? "dependencies" : "node");
    struct map seen = {0};
    status result = cudaSuccess;
    for (size_t i = 0; i < place.count && !result; i++) {
        struct node *dependency = NULL;
        void **was_seen = map_place(&seen, &place.dependencies[i], sizeof(CUgraphNode));
        result = resolve_in(node->graph, place.dependencies[i], &dependency)
                     ?: add_edge(dependency, node, *was_seen);
        *was_seen = node;
    }
    map_deinit(&seen);
    if (!result)
        *place.handle = node->handle;
    return result;
}

status graph_add_node(struct node_place place, struct command *command) {
    struct graph *graph = NULL;
    status result = handle_resolve(HANDLE_GRAPH, place.graph, &graph);
    if (result) {
        command_release(command);
        return result;
    }
    if (command)
        command->host_stack = call_stack(NULL);
    if ((result = link_in(append(graph, command), place)))
        node_free(vec_pop(&graph->nodes));
    return result;
}

status graph_set_node(CUgraphNode handle, struct command *command) {
    struct node *node = NULL;
    status result = node_resolve(handle, command->type->node_type, &node);
    command->host_stack = call_stack(NULL);
    command_release(result ? command : node->command);
    if (!result)
        node->command = command;
    return result;
}

status graph_destroy_node(struct node *node) {
    struct graph *graph = node->graph;
    TRY(forbid_with_memory_nodes(graph, "lose nodes"));
    size_t kept = 0;
    EACH(other, &graph->nodes) {
        remove_edge(node, *other);
        if (*other != node) {
            (*other)->index = kept;
            graph->nodes.items[kept++] = *other;
        }
    }
    graph->nodes.count = kept;
    if (node->source)
        *map_place(&graph->by_source, &node->source, sizeof node->source) = NULL;
    node_free(node);
    return cudaSuccess;
}

status graph_change_edges(struct graph *graph, const CUgraphNode *from, const CUgraphNode *to,
                          size_t count, bool adds) {
    if (count && (!from || !to))
        return call_fail_null(from ? "to" : "from");
    if (!adds)
        TRY(forbid_with_memory_nodes(graph, "lose edges"));
    for (size_t i = 0; i < count; i++) {
        struct node *first = NULL, *second = NULL;
        TRY(resolve_in(graph, from[i], &first));
        TRY(resolve_in(graph, to[i], &second));
        if (adds)
            TRY(add_edge(first, second, find_edge(first, second)));
        else if (find_edge(first, second))
            remove_edge(first, second);
        else
            return call_fail(cudaErrorInvalidValue, "the graph has no such dependency");
    }
    return cudaSuccess;
}
