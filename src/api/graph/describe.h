// describe.h: tells a program what is in a graph.
#pragma once

#include "api/graph/graph.h"

// Arrays that the program gives. If they are NULL, only the count is wanted.
struct listing {
    CUgraphNode *from, *to;
    CUgraphEdgeData *edges;
    size_t *count;
};

status describe_nodes(const struct graph *graph, bool only_roots, struct listing listing);
// The edges that leave one node, or that enter one, or if both are NULL all.
status describe_edges(const struct graph *graph, const struct node *from, const struct node *to,
                      struct listing listing);
status describe_in_dot(const struct graph *graph, const char *path);
