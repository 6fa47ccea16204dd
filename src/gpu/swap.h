// swap.h: puts stand-ins in a graph's kernel nodes, and takes them out again. Callers hold the
// engine's lock.
#pragma once

#include "gpu/launch.h"

struct node {
    CUgraphNode handle;
    struct gpu_kernel *kernel;
    bool is_checked;
};

struct executable {
    struct context *context;
    uint64_t cell, table; // the word that its kernels read, and what it will hold
    VEC(struct node) nodes;
};

// A node's own parameters, kept while it has its stand-in's.
struct original {
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS parameters;
};

struct swap {
    struct executable *executable;
    const struct host_stack *stack;
    bool may_check;
    struct arena arena;
    VEC(struct original) originals;
};

// Changes the parameters to the stand-in's, with arguments that live in the swap's arena.
struct node check_node(struct swap *swap, CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS *p);
// Also lists the kernels in the swap's executable, and learns of the memory that the graph owns.
void swap_graph(struct swap *swap, CUgraph graph);
// Puts the originals back, and frees what the swap holds.
void swap_end(struct swap *swap);
