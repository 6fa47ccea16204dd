// swap.h: puts stand-ins in a graph's kernel nodes, and takes them out again. Callers hold the
// engine's lock.
#pragma once

#include "gpu/code/launch.h"
#include "gpu/coverage.h"
#include "gpu/graph/steps.h"
#include "gpu/memory/copies.h"

struct node {
    CUgraphNode handle;
    struct gpu_kernel *kernel;
    struct launch_summary summary;
    enum memory_coverage coverage;
    bool is_admitted;
    bool never_waits; // for other work
};

struct copy_node {
    CUgraphNode handle;
    struct transfer transfer;
};

struct gpu_executable {
    struct gpu_context *context;
    uint64_t cell, table; // the word that its kernels read, or 0 if none is checked, and its value
    VEC(struct node) nodes;
    VEC(struct copy_node) copies;
    uint64_t checked_generation; // of the allocations, in which the copies were sound
    bool orders_unseen;          // it has events, host functions or the like
    struct steps steps;
    struct marked_graph *marked;
    uint64_t serial;      // its shape, for the budget
    unsigned shapes_seen; // likewise
    CUevent latest;       // the end of its last launch, while some may run as steps or as a copy
};

// A node's own parameters, kept while it has its stand-in's.
struct original {
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS parameters;
};

struct swap {
    struct gpu_executable *executable;
    const struct host_stack *stack;
    struct arena arena;
    VEC(struct original) originals;
};

// Changes the parameters to the stand-in's, with arguments that live in the swap's arena.
struct node check_node(struct swap *swap, CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS *p);
// Also lists the kernels and copies in the swap's executable, and learns of the memory that the
// graph owns.
void swap_graph(struct swap *swap, CUgraph graph);
struct transfer transfer_of_node(CUgraphNode handle, CUgraphNodeType type);
// Puts the originals back, and frees what the swap holds.
void swap_end(struct swap *swap);
