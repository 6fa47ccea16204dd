// steps.h: a graph as a list of nodes that can be run one by one, which is how its kernels get
// handed over. Callers hold the engine's lock.
#pragma once

#include "gpu/context.h"

typedef VEC(uint32_t) step_numbers;

struct step {
    CUgraphNode node;
    CUgraphNodeType type;
    CUgraphNode source; // in the program's own graph, if that is known
    step_numbers after; // the steps that it must follow
};

struct steps {
    CUgraph clone; // of the program's graph, which owns the nodes; NULL if there are none
    VEC(struct step) list;
    bool has_branches;
    const char *obstacle; // why there are none, if they were wanted
};

// `may_wait` says that a kernel may wait for other work, which must then run beside it.
void steps_init(struct steps *steps, CUgraph graph, const struct gpu_context *context,
                bool may_wait);
void steps_drop(struct steps *steps, const char *obstacle); // a zeroed one too

// Puts a step that is not a kernel in the stream. The lock need not be held.
CUresult step_submit(struct step step, CUstream stream);
