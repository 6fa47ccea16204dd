// subgraph.h: the commands that run graphs: a whole launch, a child graph, or a conditional node.
// Each owns its graphs, so unlike other commands it is copied with its node.
#pragma once

#include "api/graph/graph.h"

// Set by kernels, and read by a conditional node.
struct condition {
    _Atomic unsigned value;
    unsigned initial;
    bool is_reset_at_launch, has_node;
};

struct command *subgraph_create(struct graph *owned);
status subgraph_child_command(CUgraph handle, bool takes_it_over, struct command **command);
// Gives back the new bodies in the parameters.
status subgraph_conditional_command(CUgraphConditionalHandle handle, unsigned type, unsigned count,
                                    CUgraph **bodies, struct command **command);
status subgraph_create_condition(CUgraphConditionalHandle *handle, struct graph *graph,
                                 unsigned initial, unsigned flags);

// These accept any command, or NULL. The first returns a new reference.
struct command *subgraph_copy(struct command *command, bool has_handles);
struct graph *subgraph_body(const struct command *command, size_t index); // NULL past the last
bool subgraph_has_conditionals(const struct graph *graph);

// These two are for commands that have bodies.
bool subgraph_is_alike(const struct command *a, const struct command *b);
void subgraph_take_condition(struct command *command, const struct command *source);
