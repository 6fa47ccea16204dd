// entry.h: what the entry points for graphs have in common.
#pragma once

#include "api/graph/executable.h"
#include "api/handle.h"
#include "api/memory/copy.h"

// Each evaluates an expression in which its last word, in lower case, is what the handle stands
// for.
#define WITH_GRAPH(handle, expression) WITH_TARGET(HANDLE_GRAPH, graph, handle, expression)
#define WITH_NODE(handle, expression) WITH_TARGET(HANDLE_NODE, node, handle, expression)
#define WITH_EXECUTABLE(handle, expression) \
    WITH_TARGET(HANDLE_EXECUTABLE, executable, handle, expression)
#define WITH_TARGET(kind, name, handle, expression)          \
    ({                                                       \
        struct name *name = NULL;                            \
        handle_resolve(kind, handle, &name) ?: (expression); \
    })
#define WITH_NODE_OF(type, handle, expression)                                  \
    ({                                                                          \
        struct node *node = NULL;                                               \
        node_resolve(handle, CU_GRAPH_NODE_TYPE_##type, &node) ?: (expression); \
    })

// The first parameters of each call that adds a node.
#define NODE_PLACE CUgraphNode *handle, CUgraph graph, const CUgraphNode *dependencies, size_t count

// Each evaluates `make`, which sets `command`, and puts that in its place.
#define ADD_NODE(make) \
    WITH_COMMAND(make, \
                 graph_add_node((struct node_place){handle, graph, dependencies, count}, command))
#define SET_NODE(make) WITH_COMMAND(make, graph_set_node(handle, command))
#define SET_EXECUTABLE_NODE(make) \
    WITH_COMMAND(make, executable_set_node(executable, handle, command))
#define WITH_COMMAND(make, use)         \
    ({                                  \
        struct command *command = NULL; \
        (make) ?: (use);                \
    })

status graph_copy_command(const struct copy *copy, struct command **command);
// For the types of node whose parameters the two APIs lay out alike.
status graph_common_command(CUgraphNodeParams *parameters, struct command **command);
// Takes either API's parameters.
status graph_check_settable(const void *parameters);
