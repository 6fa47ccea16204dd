// marked_graph.h: a graph as blame needs it.
//
// A checked kernel reports its own faults. If a graph has others, a copy of it is launched in its
// place, with a tiny kernel behind each of those that counts its runs in host memory.
#pragma once

#include "gpu/graph/swap.h"
#include "gpu/progress/markers.h"

struct marked_graph {
    _Atomic unsigned references;
    CUgraphExec copy; // NULL if the program's own is launched
    uint32_t replays; // of the copy
    const volatile uint32_t *runs;
    VEC(struct marked_launch) nodes; // one for each of those
    size_t kernel_count;
    struct marked_launch first; // of all its kernels
};

// Call with the engine's lock, while the graph holds its stand-ins. The result has one reference.
struct marked_graph *marked_graph_create(const struct gpu_executable *executable, CUgraph graph,
                                         uint64_t flags);
// For when the executable graph has changed, or gone. These three allow NULL.
void marked_graph_drop_copy(struct marked_graph *graph);
void marked_graph_hold(struct marked_graph *graph);
void marked_graph_release(struct marked_graph *graph);

// The kernel that a launch of a graph has yet to finish, if that is known; else the launch itself.
const struct marked_launch *marked_graph_culprit(const struct marked_launch *launch);
