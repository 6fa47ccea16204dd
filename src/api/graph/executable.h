// executable.h: instantiated graphs, their updates and their launches.
#pragma once

#include "api/graph/graph.h"

struct executable {
    struct command *command; // copied before a change, if a launch still holds it
    struct task *last;       // launches follow each other
    unsigned long long flags;
    bool has_events, has_allocations;
};

// `result` may be NULL.
status executable_create(CUgraphExec *handle, CUgraph graph, unsigned long long flags,
                         CUgraphInstantiateResult *result);
status executable_destroy(CUgraphExec handle);
status executable_launch(struct executable *executable, CUstream stream);

// update.c
// The executable's own copy of a node, which may then be changed.
status executable_node(CUgraphExec handle, CUgraphNode source, struct node **node);
// Takes over the reference to the command, even if it fails.
status executable_set_node(CUgraphExec handle, CUgraphNode source, struct command *command);
status executable_update(struct executable *executable, CUgraph graph,
                         CUgraphExecUpdateResultInfo *info);
