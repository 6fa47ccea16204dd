// graph.h: graphs, their nodes and their edges.
#pragma once

#include "api/stream/task.h"

struct node {
    struct graph *graph;
    struct command *command; // NULL in an empty node
    CUgraphNode handle;      // NULL in an executable graph
    CUgraphNode source;      // that it is a copy of
    size_t index;
    VEC(struct node *) dependencies;
    bool is_disabled;
    struct map attributes;
};

// References to a user object.
struct holding {
    CUuserObject object;
    uint64_t count;
};

struct graph {
    CUgraph handle;
    VEC(struct node *) nodes; // in the order that they were added
    struct map by_source;
    VEC(struct condition *) conditions;
    VEC(struct holding) holdings;
    bool is_nested, is_being_captured;
};

struct graph *graph_create(bool has_handles);
struct graph *graph_copy(const struct graph *original, bool has_handles);
void graph_free(struct graph *graph);

// Where a new node goes.
struct node_place {
    CUgraphNode *handle;
    CUgraph graph;
    const CUgraphNode *dependencies;
    size_t count;
};

// These take over the reference to the command, even if they fail.
status graph_add_node(struct node_place place, struct command *command);
status graph_set_node(CUgraphNode handle, struct command *command);

status graph_destroy(struct graph *graph);
status graph_clone(CUgraph *handle, const struct graph *original);
status graph_destroy_node(struct node *node);
status graph_change_edges(struct graph *graph, const CUgraphNode *from, const CUgraphNode *to,
                          size_t count, bool adds);

CUgraphNodeType node_type(const struct node *node);
status node_resolve(CUgraphNode handle, CUgraphNodeType type, struct node **node);
// The copy of a node, here or in a nested graph; NULL if there is none.
struct node *graph_find_copy(const struct graph *graph, CUgraphNode source);
// Calls `visit` for each node, those of nested graphs too, until it returns true for one.
struct node *graph_search(const struct graph *graph, bool (*visit)(struct node *, void *),
                          void *context);
bool graph_has_memory_nodes(const struct graph *graph);
