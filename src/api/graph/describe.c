#include "api/graph/describe.h"

#include "api/graph/subgraph.h"
#include "api/kernel/launch.h"

#include <errno.h>
#include <stdio.h>

static void put(struct listing listing, size_t index, CUgraphNode from, CUgraphNode to) {
    if (listing.from && index < *listing.count)
        listing.from[index] = from;
    if (listing.to && index < *listing.count)
        listing.to[index] = to;
    if (listing.edges && index < *listing.count)
        listing.edges[index] = (CUgraphEdgeData){0};
}

static status finish(struct listing listing, size_t found) {
    bool has_arrays = listing.from || listing.to;
    for (size_t spare = found; has_arrays && spare < *listing.count; spare++)
        put(listing, spare, NULL, NULL);
    *listing.count = has_arrays ? MIN(found, *listing.count) : found;
    return cudaSuccess;
}

status describe_nodes(const struct graph *graph, bool only_roots, struct listing listing) {
    size_t found = 0;
    if (!listing.count)
        return call_fail_null("numNodes");
    EACH(node, &graph->nodes)
        if (!only_roots || !(*node)->dependencies.count)
            put(listing, found++, (*node)->handle, NULL);
    return finish(listing, found);
}

status describe_edges(const struct graph *graph, const struct node *from, const struct node *to,
                      struct listing listing) {
    size_t found = 0, first = to ? to->index : 0, end = to ? first + 1 : graph->nodes.count;
    if (!listing.count)
        return call_fail_null("count");
    for (size_t i = first; i < end; i++)
        EACH(dependency, &graph->nodes.items[i]->dependencies)
            if (!from || *dependency == from)
                put(listing, found++, (*dependency)->handle, graph->nodes.items[i]->handle);
    return finish(listing, found);
}

static const char *label_of(const struct node *node) {
    static const char *const LABELS[] = {
        [CU_GRAPH_NODE_TYPE_MEMCPY] = "MEMCPY",
        [CU_GRAPH_NODE_TYPE_MEMSET] = "MEMSET",
        [CU_GRAPH_NODE_TYPE_HOST] = "HOST",
        [CU_GRAPH_NODE_TYPE_GRAPH] = "GRAPH",
        [CU_GRAPH_NODE_TYPE_EMPTY] = "EMPTY",
        [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = "EVENT_WAIT",
        [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = "EVENT_RECORD",
        [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = "MEM_ALLOC",
        [CU_GRAPH_NODE_TYPE_MEM_FREE] = "MEM_FREE",
        [CU_GRAPH_NODE_TYPE_BATCH_MEM_OP] = "BATCH_MEM_OP",
        [CU_GRAPH_NODE_TYPE_CONDITIONAL] = "CONDITIONAL",
    };
    return node_type(node) == CU_GRAPH_NODE_TYPE_KERNEL ? launch_of(node->command)->function->name
                                                        : LABELS[node_type(node)];
}

static void print_cluster(FILE *file, const struct graph *graph, size_t *clusters) {
    size_t number = (*clusters)++;
    fprintf(file, "subgraph cluster_%zu {\nlabel=\"graph_%zu\";\n", number, number);
    EACH(each, &graph->nodes) {
        const struct node *node = *each;
        fprintf(file, "graph_%zu_node_%zu [label=\"%zu\\n%s\"];\n", number, node->index,
                node->index, label_of(node));
        EACH(dependency, &node->dependencies)
            fprintf(file, "graph_%zu_node_%zu -> graph_%zu_node_%zu;\n", number,
                    (*dependency)->index, number, node->index);
        for (size_t i = 0; subgraph_body(node->command, i); i++)
            print_cluster(file, subgraph_body(node->command, i), clusters);
    }
    fputs("}\n", file);
}

status describe_in_dot(const struct graph *graph, const char *path) {
    if (!path)
        return call_fail_null("path");
    FILE *file = fopen(path, "we");
    if (file) {
        fputs("digraph dot {\n", file);
        print_cluster(file, graph, &(size_t){0});
        fputs("}\n", file);
    }
    if (!file || fclose(file))
        return call_fail(cudaErrorOperatingSystem, "cannot write %s: %s", path, strerror(errno));
    return cudaSuccess;
}
